"""One check on a fit in each file."""
