"""People's ratings and votes: the tables that users bring, and the file that the rating page writes."""
