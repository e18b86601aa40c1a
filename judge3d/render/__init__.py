"""Rendering shapes to frames."""
