"""Slopes, adjusted means and what products and powers mean."""
