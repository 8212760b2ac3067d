"""The Python client of a Cellfix service."""
