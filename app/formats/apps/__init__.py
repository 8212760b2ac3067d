"""One module for each survey app. See rows.py for what a reader returns, and registry.py for the list."""
