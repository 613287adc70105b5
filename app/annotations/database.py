"""The SQLite file behind the store: its format, and transactions on it.

Each transaction has a connection of its own, so any number of threads and processes can share the
file. It keeps SQLite's rollback journal, since a write-ahead log needs memory that all users share,
and a folder that even readers can write in.
"""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from .errors import StoreError

logger = logging.getLogger(__name__)

FILE_NAME = "annotations.sqlite3"
FORMAT_VERSION = 1
LOCK_WAIT_S = 10

# A deleted annotation keeps its row, without a feature, so that other viewers learn of it.
_SCHEMA = (
    """CREATE TABLE annotations (
        slide TEXT NOT NULL,
        id TEXT NOT NULL,
        revision INTEGER NOT NULL,
        author TEXT,
        created TEXT NOT NULL,
        editor TEXT,
        modified TEXT NOT NULL,
        bytes INTEGER NOT NULL,
        feature TEXT,
        UNIQUE (slide, id)
    )""",
    "CREATE INDEX by_revision ON annotations (slide, revision, bytes)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class Database:
    """Touches no disk until it is used, and creates nothing until it is written to."""

    def __init__(self, folder: Path) -> None:
        self.path = folder.absolute() / FILE_NAME

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection | None]:
        """Give a consistent view, or None if nothing has been stored yet."""
        with self._explained():
            if not self.path.exists():
                yield None
                return
            # Even a reader asks to write, in order to roll back what a killed writer left.
            with closing(self._connect("rw")) as connection:
                connection.execute("BEGIN")
                yield connection if _has_schema(connection) else None

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Commit all that the block does or, if it raises, none of it."""
        with self._explained():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(self._connect("rwc")) as connection:
                connection.execute("PRAGMA synchronous = EXTRA")
                connection.execute("BEGIN IMMEDIATE")
                if not _has_schema(connection):
                    for statement in _SCHEMA:
                        connection.execute(statement)
                yield connection
                connection.execute("COMMIT")

    def _connect(self, mode: str) -> sqlite3.Connection:
        address = f"{self.path.as_uri()}?mode={mode}"
        return sqlite3.connect(address, LOCK_WAIT_S, isolation_level=None, uri=True)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error)
            logger.error("cannot use the annotations", extra={"file": self.path, "reason": cause})
            raise StoreError(f"The service cannot use its --data folder: {cause}.") from error


def _has_schema(connection: sqlite3.Connection) -> bool:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise StoreError(
            f"The annotations are stored in format {version}, and this release reads "
            f"{FORMAT_VERSION}. Upgrade Foreslide."
        )
    return bool(version)
