"""What many annotations cost a reading, in the real page."""
