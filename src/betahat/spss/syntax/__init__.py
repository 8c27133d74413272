"""Cutting a syntax file into commands and words."""
