"""Slides in buckets and on web servers, read by range."""
