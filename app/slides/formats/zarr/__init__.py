"""OME-Zarr 0.4 and 0.5. Importing `arrays` or `reader` needs the `zarr` extra."""
