"""Whole reports: which sections each has, and in what order."""
