"""Making prompt sets: generating, deduplicating and checking them."""
