"""The service: HTTP API, worker, command line and web page."""
