"""Every slide's annotations, for many people at once.

Each write gives the slide a higher *revision*, and marks the annotations that it touched with it.
A reader asks for what has changed since a revision. A writer names the revision of the annotation
that it saw, and is refused if someone else has written a later one.
"""

import json
import re
import sqlite3
import uuid
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from .database import Database
from .errors import ConflictError, TooLargeError
from .features import Feature
from .geojson import MAX_ANNOTATIONS, MAX_FILE_BYTES, to_json

ID_PATTERN = r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"
"""A UUID, as QuPath gives to its objects."""
MAX_SLIDE_BYTES = MAX_FILE_BYTES
"""Of one slide's features as they are exported, so that an export can always be imported."""

_ID = re.compile(ID_PATTERN, re.IGNORECASE)
_BYTES_AROUND_FEATURE = 48
_BYTES_AROUND_FILE = 64


class Annotation(NamedTuple):
    id: str
    revision: int
    author: str | None
    created: str
    editor: str | None
    modified: str
    feature_json: str | None
    """None once it is deleted."""

    @property
    def feature(self) -> Feature | None:
        return json.loads(self.feature_json) if self.feature_json else None

    def exported(self) -> Feature:
        return _exported(self.id, self.feature or {}, self.author)


class Change(NamedTuple):
    id: str
    revision: int
    """The one that the writer last saw; 0 for a new annotation."""
    feature: Feature | None
    """From `checked_feature`. None deletes it."""


class Imported(NamedTuple):
    added: list[str]
    already_here: int
    copies: int
    """How many of those added differ from an annotation with the same id, and lie beside it."""


class AnnotationStore:
    """Its methods block. `slide` is a key that does not depend on the file's name or place."""

    def __init__(self, folder: Path) -> None:
        self._database = Database(folder)

    def since(self, slide: str, revision: int | None) -> tuple[int, list[Annotation]]:
        """Give the slide's revision, and its annotations in the order in which they were made.

        Given a revision, give those that were changed or deleted after it.
        """
        with self._database.reading() as connection:
            if not connection:
                return 0, []
            if revision is None:
                wanted = _select(connection, "slide = ? AND bytes > 0", slide)
            else:
                wanted = _select(connection, "slide = ? AND revision > ?", slide, revision)
            return _revision(connection, slide), wanted

    def apply(self, slide: str, changes: Sequence[Change], user: str | None) -> list[int]:
        """Make all the changes or none, and give each annotation's revision afterwards."""
        with self._database.writing() as connection:
            writer = _Writer(connection, slide, user)
            revisions = [writer.apply(change) for change in changes]
            writer.check_limits()
            return revisions

    def add(self, slide: str, features: Sequence[Feature], user: str | None) -> Imported:
        """Import features. It overwrites nothing, and a second import of them adds nothing."""
        added, copies = [], 0
        occurrences: Counter[str] = Counter()
        with self._database.writing() as connection:
            writer = _Writer(connection, slide, user)
            unmatched = _count_with_other_ids(connection, slide, features)
            for given in features:
                text = json.dumps(given, sort_keys=True)
                occurrences[text] += 1
                own_id, feature = _split_id(given)
                has_other_id = "id" in feature
                if has_other_id and unmatched[content := _content(feature)]:
                    unmatched[content] -= 1
                    continue
                annotation_id = own_id or _derived_id(f"{occurrences[text]} {text}")
                is_copy = False
                while (present := writer.find(annotation_id)) and present.feature_json:
                    is_same = _is_same(present, feature)
                    if is_same and not has_other_id:  # If it has, an earlier feature matched this.
                        break
                    annotation_id = _derived_id(f"{annotation_id} {text}")
                    is_copy |= not is_same
                else:
                    writer.write(annotation_id, feature, present)
                    added.append(annotation_id)
                    copies += is_copy
            writer.check_limits()
        return Imported(added, len(features) - len(added), copies)


class _Writer:
    """One transaction's writes to one slide."""

    def __init__(self, connection: sqlite3.Connection, slide: str, user: str | None) -> None:
        self._connection = connection
        self._slide = slide
        self._user = user
        self._revision = _revision(connection, slide) + 1
        self._now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def find(self, annotation_id: str) -> Annotation | None:
        found = _select(self._connection, "slide = ? AND id = ?", self._slide, annotation_id)
        return found[0] if found else None

    def apply(self, change: Change) -> int:
        present = self.find(change.id)
        feature = change.feature and _split_id(change.feature)[1]
        # So that a write whose reply was lost can be sent again.
        if feature == (present and present.feature):
            return present.revision if present else 0
        if present and present.revision != change.revision:
            what = "changed" if present.feature_json else "deleted"
            raise ConflictError(
                f"Annotation {change.id} was {what} at revision {present.revision}. "
                "Nothing was written."
            )
        self.write(change.id, feature, present)
        return self._revision

    def write(self, annotation_id: str, feature: Feature | None, old: Annotation | None) -> None:
        text, size = None, 0
        if feature:
            text = to_json(feature)
            credit = _exported("", {"properties": {}}, old.author if old else self._user)
            size = len(text) + len(to_json(credit["properties"])) + _BYTES_AROUND_FEATURE
        self._connection.execute(
            """INSERT INTO annotations
            VALUES (:slide, :id, :revision, :user, :now, :user, :now, :bytes, :feature)
            ON CONFLICT (slide, id) DO UPDATE SET revision = :revision, editor = :user,
                modified = :now, bytes = :bytes, feature = :feature""",
            {
                "slide": self._slide,
                "id": annotation_id,
                "revision": self._revision,
                "user": self._user,
                "now": self._now,
                "bytes": size,
                "feature": text,
            },
        )

    def check_limits(self) -> None:
        count, size = self._connection.execute(
            "SELECT count(*), total(bytes) FROM annotations WHERE slide = ? AND bytes > 0",
            [self._slide],
        ).fetchone()
        if count > MAX_ANNOTATIONS:
            raise TooLargeError(f"A slide can hold {MAX_ANNOTATIONS:,} annotations at most.")
        if size + _BYTES_AROUND_FILE > MAX_SLIDE_BYTES:
            raise TooLargeError(
                f"A slide can hold {MAX_SLIDE_BYTES / 1e6:g} MB of annotations at most."
            )


def _select(connection: sqlite3.Connection, where: str, *values: object) -> list[Annotation]:
    columns = "id, revision, author, created, editor, modified, feature"
    query = f"SELECT {columns} FROM annotations WHERE {where} ORDER BY rowid"
    return [Annotation(*row) for row in connection.execute(query, values)]


def _revision(connection: sqlite3.Connection, slide: str) -> int:
    query = "SELECT max(revision) FROM annotations WHERE slide = ?"
    return connection.execute(query, [slide]).fetchone()[0] or 0


def _split_id(feature: Feature) -> tuple[str | None, Feature]:
    """Take a UUID out of the feature. Any other id stays in, to be exported again."""
    if not _ID.fullmatch(str(feature.get("id"))):
        return None, feature
    return feature["id"].lower(), {key: feature[key] for key in feature if key != "id"}


def _count_with_other_ids(
    connection: sqlite3.Connection, slide: str, features: Sequence[Feature]
) -> Counter[str]:
    """Count, by `_content`, the annotations that share an id such as "roi-1" with these features.

    Such an id is exported in place of the annotation's UUID, and need not be unique, so only its
    content shows that an exported feature is already here.
    """
    counts: Counter[str] = Counter()
    if other_ids := {each["id"] for each in features if "id" in _split_id(each)[1]}:
        for present in _select(connection, "slide = ? AND bytes > 0", slide):
            if (feature := present.feature) and feature.get("id") in other_ids:
                counts.update({_content(feature), _content(_exported("", feature, present.author))})
    return counts


def _content(feature: Feature) -> str:
    """Spell equal features alike, whatever their members' order, and whether 1 is written 1.0."""
    return json.dumps(json.loads(to_json(feature), parse_int=float), sort_keys=True)


def _derived_id(seed: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, seed))


def _exported(annotation_id: str, feature: Feature, author: str | None) -> Feature:
    """Add the id, and the author where QuPath keeps an object's own text fields."""
    properties = feature["properties"]
    metadata = properties.get("metadata", {})
    if author and isinstance(metadata, dict) and "author" not in metadata:
        properties = {**properties, "metadata": {**metadata, "author": author}}
    return {"type": "Feature", "id": annotation_id, **feature, "properties": properties}


def _is_same(present: Annotation, feature: Feature) -> bool:
    return feature in (present.feature, _split_id(present.exported())[1])
