"""Models and accumulators as files."""
