"""The REGRESSION command."""
