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
