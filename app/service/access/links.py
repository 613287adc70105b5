"""Signed links: keys that open one slide or one folder, for reading, until they expire.

A key holds its own terms and is signed with the token, so every replica accepts it and none keeps
any state. Changing the token withdraws them all.
"""

import hashlib
from typing import NamedTuple

from itsdangerous import BadData, URLSafeSerializer

from ...principal import Place

LINK_PATH = "/shared/"
"""The whole service is also served below this path and a key."""

_FORMAT_VERSION = 1


class Link(NamedTuple):
    slide: str | None
    folder: str | None
    """Its name when the link was made. This is only shown: `places` says what opens."""
    expires: int
    """In seconds since 1970."""
    places: tuple[Place, ...] = ()


class LinkSigner:
    def __init__(self, token: str) -> None:
        self._serializer = URLSafeSerializer(
            token,
            salt="foreslide link",
            signer_kwargs={"key_derivation": "hmac", "digest_method": hashlib.sha256},
        )

    def sign(self, link: Link) -> str:
        return self._serializer.dumps([_FORMAT_VERSION, *link])

    def read(self, key: str) -> Link | None:
        """Give the terms of a key that we signed, even if it has expired."""
        try:
            version, *terms = self._serializer.loads(key)
        except (BadData, UnicodeError):
            return None
        if version != _FORMAT_VERSION:
            return None
        link = Link(*terms)
        return link._replace(places=tuple((source, folder) for source, folder in link.places))
