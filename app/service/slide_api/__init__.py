"""The HTTP routes for slides and their tiles."""
