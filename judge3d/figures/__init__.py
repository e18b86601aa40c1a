"""The qualitative comparison for a paper, which `judge3d figure` makes from a run."""
