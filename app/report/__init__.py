"""Presents an evaluation's results: terminal tables, CSV files and an HTML report."""
