import json
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from foreslide.app.annotations import store as store_module
from foreslide.app.annotations.database import FILE_NAME
from foreslide.app.annotations.errors import ConflictError, StoreError, TooLargeError
from foreslide.app.annotations.geojson import read_features, write_features
from foreslide.app.annotations.store import AnnotationStore, Change
from tests.annotations.samples import an_id, feature, qupath_0_5, read

FROZEN = Path(__file__).parent / "data"
ONE, TWO = an_id(101), an_id(102)


@pytest.fixture
def store(tmp_path):
    return AnnotationStore(tmp_path / "new #?% folder")


def labels(store, slide="s"):
    return [each.feature["properties"].get("name") for each in store.since(slide, None)[1]]


def export(store, slide="s"):
    return write_features(each.exported() for each in store.since(slide, None)[1])


def test_reading_creates_nothing(store, tmp_path):
    assert store.since("s", None) == (0, [])
    assert not list(tmp_path.iterdir())


def test_a_reader_learns_of_each_change_and_who_made_it(store):
    store.apply("s", [Change(ONE, 0, feature(name="a")), Change(TWO, 0, feature(name="b"))], "ann")
    store.apply("s", [Change(ONE, 1, feature(name="c"))], "bo")
    store.apply("s", [Change(TWO, 1, None)], "bo")
    revision, (changed, deleted) = store.since("s", 1)
    assert (revision, changed.author, changed.editor) == (3, "ann", "bo")
    assert (deleted.id, deleted.feature) == (TWO, None)
    assert store.since("s", 3) == (3, [])
    assert labels(store) == ["c"]
    assert labels(store, "another slide") == []


@pytest.mark.parametrize("theirs", [feature(name="theirs"), None])
def test_a_stale_write_is_refused_with_all_that_came_with_it(store, theirs):
    store.apply("s", [Change(ONE, 0, feature())], None)
    store.apply("s", [Change(ONE, 1, theirs)], None)
    before = store.since("s", 0)
    with pytest.raises(ConflictError):
        store.apply("s", [Change(TWO, 0, feature()), Change(ONE, 1, feature(name="mine"))], None)
    assert store.since("s", 0) == before


def test_a_write_can_be_sent_twice(store):
    for changes in ([Change(ONE, 0, feature())], [Change(ONE, 1, None)]):
        assert store.apply("s", changes, None) == store.apply("s", changes, None)


def test_writers_at_once_lose_no_update(store):
    store.apply("s", [Change(ONE, 0, feature(marks=[]))], None)

    def add(mark):
        while True:
            (seen,) = store.since("s", None)[1]
            marks = [*seen.feature["properties"]["marks"], mark]
            with suppress(ConflictError):
                return store.apply("s", [Change(ONE, seen.revision, feature(marks=marks))], None)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(12)))
    assert sorted(store.since("s", None)[1][0].feature["properties"]["marks"]) == list(range(12))


def test_a_kill_in_mid_write_leaves_what_was_there(tmp_path):
    store = AnnotationStore(tmp_path)
    store.apply("s", [Change(ONE, 0, feature(name="kept"))], None)
    size = (tmp_path / FILE_NAME).stat().st_size
    # More than SQLite's cache holds, so that part of it reaches the file before the commit.
    script = """if True:
        import pathlib, sys
        from foreslide.app.annotations.store import AnnotationStore, Change
        def changes():
            yield Change(sys.argv[2], 1, None)
            for number in range(50):
                yield Change(str(number), 0, {"properties": {"bulk": "x" * 100_000}})
            print("half way", flush=True)
            sys.stdin.read()
        AnnotationStore(pathlib.Path(sys.argv[1])).apply("s", changes(), None)"""
    command = [sys.executable, "-c", script, tmp_path, ONE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline().strip() == b"half way"
        writer.kill()
    assert (tmp_path / FILE_NAME).stat().st_size > size
    assert labels(store) == ["kept"]
    assert store.apply("s", [Change(TWO, 0, feature())], None) == [2]


def test_a_round_trip_loses_nothing_and_a_second_import_adds_nothing(store):
    features = [*qupath_0_5()["features"], {**feature(), "id": 7}, feature(), feature()]
    assert len(store.add("s", read(features), None).added) == 11
    exported = json.loads(export(store))["features"]
    assert exported[:9] == features[:9]
    for again in (features, exported):
        assert store.add("s", read(again), None) == ([], 11, 0)


def test_an_export_names_the_author_and_is_still_recognised(store):
    store.apply("s", [Change(ONE, 0, feature())], "Zoë")
    (exported,) = read_features(export(store))
    assert exported["properties"] == {"metadata": {"author": "Zoë"}}
    assert store.add("s", [exported], "bo") == ([], 1, 0)


@pytest.mark.parametrize("user", [None, "Zoë"])
def test_an_export_is_recognised_whatever_ids_its_features_have(store, user):
    features = [{**feature(area=1.0), "id": each} for each in ("roi-1", "roi-1", 7)]
    first, *_ = store.add("s", read(features), user).added
    for again in (read(features), read_features(export(store))):
        assert store.add("s", again, "bo") == ([], 3, 0)
    store.apply("s", [Change(first, 1, {**feature(name="edited"), "id": "roi-1"})], "bo")
    store.apply("s", [Change(ONE, 0, {**feature(), "id": "drawn"})], user)
    # A browser writes 1.0 as 1.
    assert store.add("s", read_features(export(store).replace(b":1.0", b":1")), "bo") == ([], 4, 0)
    assert len(store.add("s", read(features), user).added) == 1
    assert store.add("s", read(features), user) == ([], 3, 0)


def test_an_import_keeps_both_versions_of_a_changed_annotation(store):
    store.apply("s", [Change(ONE, 0, feature(name="here"))], None)
    changed = [{**feature(name="there"), "id": ONE.upper()}]
    assert store.add("s", changed, None).copies == 1
    assert store.add("s", changed, None) == ([], 1, 0)
    assert labels(store) == ["here", "there"]


def test_a_full_slide_refuses_more_and_its_export_is_within_the_limit(store, monkeypatch):
    monkeypatch.setattr(store_module, "MAX_SLIDE_BYTES", 1000)
    with pytest.raises(TooLargeError, match="MB of annotations"):  # noqa: PT012
        for number in range(20):
            store.apply("s", [Change(an_id(number), 0, feature(name="é"))], "Zoë")
    assert 700 < len(export(store)) <= 1000
    monkeypatch.setattr(store_module, "MAX_ANNOTATIONS", 1)
    with pytest.raises(TooLargeError, match="1 annotations at most"):
        store.add("other", [feature(), feature()], None)
    assert labels(store, "other") == []


def test_a_damaged_file_is_reported_and_left_alone(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"not a database" * 20)
    with pytest.raises(StoreError, match="not a database"):
        AnnotationStore(tmp_path).add("s", [feature()], None)
    assert (tmp_path / FILE_NAME).read_bytes() == b"not a database" * 20


def test_format_1_opens_whole_and_a_later_one_is_refused(tmp_path):
    shutil.copy(FROZEN / "annotations-v1.sqlite3", tmp_path / FILE_NAME)
    store = AnnotationStore(tmp_path)
    slide = "0123456789abcdef01234567"
    assert export(store, slide) == (FROZEN / "annotations-v1.geojson").read_bytes()
    revision, (changed, deleted) = store.since(slide, 1)
    assert (revision, changed.author, changed.editor, deleted.feature) == (3, "ann", "bo", None)
    assert store.apply(slide, [Change(ONE, 0, feature())], None) == [4]

    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(StoreError, match=r"format 2.*Upgrade"):
        store.since(slide, None)
