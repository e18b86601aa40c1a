"""What is measured. Each metric is a class that describes itself, and core/registry.py lists them by name."""
