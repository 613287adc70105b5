"""Log lines as text or JSON: an event, and the fields that were passed as `extra`."""

import json
import logging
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
        pairs = (f"{key}={json.dumps(value, default=str)}" for key, value in fields.items())
        return " ".join([time, level, event, *pairs]) + (f"\n{trace}" if trace else "")


def configure_logging(*, as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=as_json))
    # At INFO uvicorn logs URLs, which hold slides' names and whatever a client put in the query.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("foreslide").setLevel(logging.INFO)
    logging.captureWarnings(True)
