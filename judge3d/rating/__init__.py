"""Collecting people's ratings of a run's assets, on a web page that is served on localhost."""
