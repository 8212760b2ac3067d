"""Keys: who may call what, on which sites, and how often."""
