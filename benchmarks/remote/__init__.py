"""Slides in a bucket whose every request is delayed."""
