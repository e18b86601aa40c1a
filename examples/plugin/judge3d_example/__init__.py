"""An example plug-in for judge3d."""
