"""Collecting people's ratings of a run's assets, on a page served on loopback."""
