"""Prompt sets: bundled, or the user's own."""

from judge3d.inputs.suites.suite import Suite, load_suite

__all__ = ["Suite", "load_suite"]
