"""A fit from sums or correlations that were typed, without the rows."""
