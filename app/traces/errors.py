"""The errors that reading a trace file can raise."""


class TraceError(ValueError):
    """Traces could not be read. The message names the file and the cause."""


class NotATraceError(TraceError):
    """The file holds no trace at all, so inside a folder it can be passed over."""


class RowError(TraceError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")
