"""The positioning science. It knows nothing of HTTP, SQL or the service."""
