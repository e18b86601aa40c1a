"""Deciding from stored scores: whether a run is worse than an earlier one, and which assets to keep."""
