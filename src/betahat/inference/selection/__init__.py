"""Choosing among a model's terms."""
