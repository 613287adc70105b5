"""From a file's pixels to those on screen: zoom levels, channels, contrast and colour."""
