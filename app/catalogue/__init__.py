"""The stored models: listing, activating, evaluating, and holding them in memory."""
