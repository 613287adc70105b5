"""Where slides are kept, and how they are listed."""
