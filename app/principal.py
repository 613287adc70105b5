"""Who is making a request, and what they may do. The access checks put one in every request."""

from dataclasses import dataclass

Place = tuple[str, str]
"""A source's `identity`, and a folder within that source: empty, or ending in a slash."""


@dataclass(frozen=True, slots=True)
class Principal:
    """At most one of `slide` and `folders` is set. With neither, every slide may be seen."""

    user: str | None = None
    """The name that a trusted proxy gave, if any."""
    slide: str | None = None
    """The link of the only slide that may be seen. A slide with another key never counts as it."""
    folders: tuple[Place, ...] | None = None
    """Only slides in or below these may be seen."""
    may_write: bool = True

    @property
    def is_limited(self) -> bool:
        return self.slide is not None or self.folders is not None


ANYONE = Principal()
"""An unnamed user with every right: whoever holds the token, or anyone if there is none."""
