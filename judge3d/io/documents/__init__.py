"""Readers for the files that users type or save. Errors name the file and the line."""
