"""Checking scores against people: reading both, joining them, and reporting how well they agree."""
