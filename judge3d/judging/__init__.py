"""Versioned questions for a judge, and how their answers are read."""

from judge3d.judging.rubric import Choice, Rubric, Scale, Text, load_rubric

__all__ = ["Choice", "Rubric", "Scale", "Text", "load_rubric"]
