"""A document in the terminal."""
