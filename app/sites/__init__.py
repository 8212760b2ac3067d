"""Sites: named areas, each with its own surveys and models."""
