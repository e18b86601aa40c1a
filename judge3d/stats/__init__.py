"""Statistics over per-prompt scores."""
