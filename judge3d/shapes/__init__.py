"""Measuring shapes. These are pure functions over arrays, which use no model, renderer or file."""
