"""SPSS's active data set."""
