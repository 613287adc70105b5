import json
import logging

import pytest

from foreslide.app.service.logs import _Formatter

NAME = "Zoë\n2026-01-01 info forged\r\x1b[2J\u2028.svs"


def formatted(*, as_json):
    try:
        raise ValueError(NAME)
    except ValueError as error:
        fields = {"msg": "bad %s", "args": (NAME,), "slide": NAME, "levelname": "ERROR"}
        record = logging.makeLogRecord(fields | {"exc_info": (ValueError, error, None)})
    return _Formatter(as_json=as_json).format(record)


def test_a_name_cannot_start_a_line_of_text():
    first, *traceback = formatted(as_json=False).splitlines()
    assert r'error bad Zoë\n2026-01-01 info forged\r\x1b[2J\u2028.svs slide="Zoë\n' in first
    assert traceback
    assert all(line.startswith(" ") and line.isprintable() for line in traceback)


@pytest.mark.parametrize("field", ["event", "slide", "traceback"])
def test_a_json_line_keeps_the_name_whole(field):
    (line,) = formatted(as_json=True).splitlines()
    assert NAME in json.loads(line)[field]
