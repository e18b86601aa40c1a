"""The inputs of a run: a suite of prompts, the methods' assets, references and 2D images."""
