"""Validation of scores against people: reading both, matching them, and reporting how well they agree.

`validating.validate` runs the steps in order. An "item" is an asset that has both a score and an answer from people.
Items are numbered from 0, so a metric is an array of shape (items,), with NaN where an item has no score.
"""
