"""Meshes to frames."""
