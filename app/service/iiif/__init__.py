"""The IIIF Image API 3, at level 2. Only `routes` knows a web framework."""
