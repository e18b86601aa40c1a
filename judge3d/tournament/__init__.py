"""Pairwise tournaments with a vision judge, and Elo ratings from any votes."""
