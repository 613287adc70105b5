"""Checkpoints for long jobs in a thread, at which a job stops if its client has left."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from .errors import AbandonedError


@dataclass(slots=True)
class Progress:
    """The state that a pool shares with one running job."""

    is_abandoned: Callable[[], bool]
    can_wait: bool = False
    """As `priorities.can_wait` says of the job."""
    last_step_at: float = field(default_factory=time.monotonic)


class _Current(threading.local):
    progress: Progress | None = None


current = _Current()


def checkpoint() -> None:
    """Call between the steps of a long job. Raises `AbandonedError` if its client has left.

    It also shows the pool that the job is slow, and not stuck on a hung disk.
    """
    if progress := current.progress:
        if progress.is_abandoned():
            raise AbandonedError("the client has gone")
        progress.last_step_at = time.monotonic()
