"""Finding assets, summarising scores, and writing run folders."""
