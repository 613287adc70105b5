"""Trace files: reading the ones people have, and recording new ones."""

from .errors import TraceError
from .files import read_traces

__all__ = ["TraceError", "read_traces"]
