"""Records, contracts, errors and digests that every other layer shares."""
