"""The commands that define and transform data."""
