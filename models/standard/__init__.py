"""The `standard` recipe."""
