"""Who is making a request, and what they may do. The access checks put one in every request."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Principal:
    """At most one of `slide` and `folder` is set. With neither, every slide may be seen."""

    user: str | None = None
    """The name that a trusted proxy gave, if any."""
    slide: str | None = None
    """The id of the only slide that may be seen."""
    folder: str | None = None
    """Only slides whose `name` starts with this and a slash may be seen."""
    may_write: bool = True

    @property
    def is_limited(self) -> bool:
        return self.slide is not None or self.folder is not None


ANYONE = Principal()
"""An unnamed user with every right: whoever holds the token, or anyone if there is none."""
