"""The scores shape, appearance, match and overall, which small fitted heads compute from views of every side."""
