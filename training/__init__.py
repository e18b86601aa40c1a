"""The scripts that fit the heads of shape, appearance and match. README.md says how to run them."""
