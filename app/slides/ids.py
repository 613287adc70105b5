"""The three names that a slide goes by. All of them are stored by users, so none may change.

- Its *id* follows its path.
- Its *key* follows its content.
- Its *link* is both, so it finds the slide after a move, and its successor after a rescan.
"""

import base64
import hashlib
import os
import zlib

MAX_ID_LENGTH = 2000
"""Enough for the longest name that a bucket allows."""

SIZE_TAG_LENGTH = 8
_TAG_LENGTH = 9


def local_id(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def source_tag(address: str) -> str:
    """The start of the id of each slide in a remote source."""
    return f"r{local_id(address)}"[:_TAG_LENGTH]


def remote_id(tag: str, path: str) -> str:
    """Spell the path out, so that the slide can be found before its source has been listed."""
    return tag + base64.b32encode(path.encode()).decode().rstrip("=").lower()


def split_remote_id(slide_id: str) -> tuple[str, str] | None:
    """Give the source's tag and the path, if this is the id of a remote slide."""
    tag, spelled = slide_id[:_TAG_LENGTH], slide_id[_TAG_LENGTH:]
    try:
        path = base64.b32decode(spelled + "=" * (-len(spelled) % 8), casefold=True).decode()
    except ValueError:
        return None
    return (tag, path) if tag.startswith("r") and remote_id(tag, path) == slide_id else None


def size_tag(size: int | None) -> str:
    """The start of a key. A listing gives sizes, so few slides need be opened to find a key."""
    return f"{zlib.crc32(str(size).encode()):08x}"


def key_of(size: int | None, fingerprint: str) -> str:
    return size_tag(size) + fingerprint


def link_of(slide_id: str, key: str) -> str:
    return f"{slide_id}_{key}"
