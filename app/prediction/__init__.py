"""A prediction session and its messages. Nothing here knows a web framework."""
