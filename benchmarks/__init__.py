"""Cellfix's speed, through HTTP, as ratios to baselines measured in the same run. See docs/performance.md."""
