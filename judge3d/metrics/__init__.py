"""Scores for one sample. Metrics see only the contracts in `core`."""
