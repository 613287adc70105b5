"""The HTTP routes for annotations."""
