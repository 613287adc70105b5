"""Warnings that several formats give about a slide which opens, but not as it should."""

CUT_SHORT = (
    "The file is cut short or damaged, or is still being copied. Parts of the slide may be missing."
)
DAMAGED_LEVEL = "One of the file's zoom levels is damaged, so it is made from a finer one."
DAMAGED_METADATA = (
    "The file's metadata is damaged, or in a file that is missing, so its scale and channels may "
    "be missing or wrong."
)
FINEST_LEVEL_MISSING = (
    "The slide's full-resolution level is missing or damaged, so it is shown with less detail "
    "than was scanned."
)


def only_largest_of(count: int) -> str:
    return f"The file holds {count} images, of which the largest is shown."


def only_first_time_of(count: int) -> str:
    return f"The file holds {count} time points, of which the first is shown."
