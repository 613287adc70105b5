"""Log lines as text or JSON: an event, and the fields that were passed as `extra`."""

import json
import logging
import textwrap
from datetime import UTC, datetime

_BUILT_IN_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, event = record.levelname.lower(), record.getMessage().strip()
        fields = {key: value for key, value in vars(record).items() if key not in _BUILT_IN_FIELDS}
        trace = self.formatException(record.exc_info) if record.exc_info else None
        if self._as_json:
            line = {"time": time, "level": level, "event": event, **fields}
            return json.dumps(line | {"traceback": trace} if trace else line, default=str)
        pairs = (
            f"{key}={json.dumps(value, default=str, ensure_ascii=False)}"
            for key, value in fields.items()
        )
        lines = [" ".join([time, level, event, *pairs])]
        # Indented, so that no text inside an exception can pass for a log line.
        lines += textwrap.indent(trace or "", "    ").splitlines()
        return "\n".join(map(_printable, lines))


def _printable(text: str) -> str:
    """Escape line breaks and terminal codes, which a slide's or a user's name may hold."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def configure_logging(level: str, *, as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=as_json))
    ours = logging.getLevelNamesMapping()[level.upper()]
    # Below WARNING, uvicorn and storage clients log URLs, which can hold keys and searches.
    logging.basicConfig(handlers=[handler], level=max(ours, logging.WARNING), force=True)
    logging.getLogger("foreslide").setLevel(ours)
    logging.captureWarnings(True)
