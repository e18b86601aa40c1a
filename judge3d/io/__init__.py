"""Files and processes: readers of text and tables, the cache, output folders, locks and helper processes."""
