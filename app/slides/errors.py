"""Why a slide or tile cannot be served, in words fit to show to whoever asked for it."""


class SlideError(ValueError):
    status = 422
    code = "unreadable_slide"


class UnreadableTileError(SlideError):
    code = "unreadable_tile"


class SlideNotFoundError(SlideError):
    status = 404
    code = "slide_not_found"


class TileNotFoundError(SlideError):
    status = 404
    code = "tile_not_found"


class InvalidChannelsError(SlideError):
    status = 400
    code = "invalid_channels"


class UnavailableError(SlideError):
    """A passing fault, such as a full queue or a lost network share: worth a retry."""

    status = 503
    code = "unavailable"


class AbandonedError(UnavailableError):
    """Ends work for which nobody is waiting."""


class SlideCopyingError(UnavailableError):
    """A remote slide that needs a real file is still being copied."""

    code = "slide_copying"

    def __init__(self, copied_bytes: int, total_bytes: int) -> None:
        super().__init__(
            f"the slide is being copied from its storage: {copied_bytes / 1e6:.0f} of "
            f"{total_bytes / 1e6:.0f} MB"
        )
        self.copied_bytes, self.total_bytes = copied_bytes, total_bytes


class SlideChangedError(SlideError):
    status = 409
    code = "slide_changed"

    def __init__(self) -> None:
        super().__init__("the slide's file has been replaced; fetch its description again")


class InvalidRequestError(SlideError):
    status = 400
    code = "invalid_request"


STORAGE_FAULTS = (UnavailableError, SlideChangedError, SlideNotFoundError)
"""Errors that say nothing against a file's content. A broad `except` must let them through."""
