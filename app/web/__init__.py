"""The map page: static files that use the public API, and the link that signs a local user in."""
