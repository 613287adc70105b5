"""Trace files, which hold recorded cursor movement: reading them, and recording new ones."""

from ...filters.trace import Trace
from .errors import TraceError
from .files import read_traces

__all__ = ["Trace", "TraceError", "read_traces"]
