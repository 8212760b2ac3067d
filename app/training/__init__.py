"""Training jobs: the routes that queue them, and the worker that runs them."""
