"""TIFF and its dialects, read with tifffile."""
