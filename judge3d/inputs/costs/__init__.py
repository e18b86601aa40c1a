"""Reading what assets took to generate, from a manifest or from small files beside them."""
