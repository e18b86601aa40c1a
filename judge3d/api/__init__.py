"""The Python functions behind the commands that score, measure and render assets."""
