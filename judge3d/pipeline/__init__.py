"""The steps of a run: set up, load, orient, score, draw pictures and write."""
