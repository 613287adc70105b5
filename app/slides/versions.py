"""A slide's version, which tile URLs carry so that two files are never shown as one slide."""

import hashlib
from collections.abc import Hashable

RENDERING = 2
"""Part of every version. Raise it when the same file would give other tiles than before."""

_FILE = slice(0, 12)
_CONTENT = slice(12, 20)


def version_of(stamp: Hashable, key: str) -> str:
    """Join a hash of the files' sizes and dates, one of their content, and `RENDERING`."""
    return f"{stamp_digest(stamp)}{key[-8:]}{RENDERING}"


def stamp_digest(stamp: Hashable) -> str:
    # For local files this is the whole of a version of the first release, which users have stored.
    spelled = repr((1, list(stamp) if isinstance(stamp, tuple) else stamp))
    return hashlib.sha256(spelled.encode()).hexdigest()[_FILE]


def is_same_file(asked: str, version: str) -> bool:
    return asked[_FILE] == version[_FILE]


def is_same_content(asked: str, version: str) -> bool:
    """True also for another replica's own copy of the file, which has other dates."""
    return asked[_CONTENT] == version[_CONTENT]
