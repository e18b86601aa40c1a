"""Shapes to frames."""
