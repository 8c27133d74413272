"""The figures behind the diagnostic plots."""
