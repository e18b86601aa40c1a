"""Run folders: summarising scores, writing them, reading them back and joining runs."""
