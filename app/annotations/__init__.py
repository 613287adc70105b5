"""Annotations: their SQLite store, and the GeoJSON that QuPath reads and writes."""
