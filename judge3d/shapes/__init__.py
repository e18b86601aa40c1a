"""Measuring shapes: pure functions over arrays, with no model, renderer or file."""
