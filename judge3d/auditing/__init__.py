"""Testing a score with no human labels, on damaged and harmless copies of assets: `judge3d audit`."""
