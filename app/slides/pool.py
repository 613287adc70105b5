"""A fixed number of threads that take the most urgent job first."""

import asyncio
import heapq
import itertools
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from .errors import UnavailableError

Result = TypeVar("Result")
_Job = tuple[float, int, Callable[[], Any], "asyncio.Future[Any]"]

MAX_QUEUED_JOBS = 4096


class PriorityPool:
    def __init__(self, name: str, threads: int) -> None:
        self._jobs: list[_Job] = []
        self._lock = threading.Lock()
        self._arrivals = itertools.count()
        # One True for each job, and one False for each thread that is to stop. This wakes a
        # thread at a fraction of the cost of a `Condition`, which shows in passed-through tiles.
        self._wakeups: SimpleQueue[bool] = SimpleQueue()
        self._threads = threads
        for _ in range(threads):
            threading.Thread(target=self._work, name=name, daemon=True).start()

    @property
    def queued(self) -> int:
        return len(self._jobs)

    def run(self, work: Callable[[], Result], priority: float) -> "asyncio.Future[Result]":
        """Queue `work`, lowest priority number first. Cancelled in time, it never starts."""
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        with self._lock:
            if len(self._jobs) >= MAX_QUEUED_JOBS:
                self._jobs = [job for job in self._jobs if not job[3].done()]
                heapq.heapify(self._jobs)
            if len(self._jobs) >= MAX_QUEUED_JOBS:
                raise UnavailableError("too many tiles are waiting; try again shortly")
            heapq.heappush(self._jobs, (priority, next(self._arrivals), work, future))
        self._wakeups.put(True)
        return future

    def close(self) -> None:
        for _ in range(self._threads):
            self._wakeups.put(False)

    def _work(self) -> None:
        while self._wakeups.get():
            self._run_next()

    def _run_next(self) -> None:
        with self._lock:
            if not self._jobs:
                return
            _, _, work, future = heapq.heappop(self._jobs)
        if future.done():
            return
        result = failure = None
        try:
            result = work()
        except Exception as error:
            failure = error
        with suppress(RuntimeError):  # The loop closed while the job ran.
            future.get_loop().call_soon_threadsafe(_settle, future, result, failure)


def _settle(future: "asyncio.Future[Any]", result: Any, failure: Exception | None) -> None:
    if future.done():
        return
    if failure is None:
        future.set_result(result)
    else:
        future.set_exception(failure)
