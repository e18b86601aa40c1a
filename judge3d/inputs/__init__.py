"""What a run is given: a suite of prompts, the methods' assets, references and 2D images."""
