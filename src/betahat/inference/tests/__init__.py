"""Tests of terms and of linear hypotheses."""
