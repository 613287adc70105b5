"""Tells when a worker's event loop has more work than it can do."""

import asyncio
import time

_BUSY_SHARE = 0.85
_LATE_S = 0.05
_SUSTAINED_S = 1.0


class LoadMeter:
    """A loop is overloaded once it has been both busy and late for a second.

    Busy alone may be one fast client, who holds nobody up. Late alone may be another program.
    """

    def __init__(self) -> None:
        self._strain_s = 0.0
        self.is_overloaded = False

    async def sleep(self, seconds: float) -> None:
        """Sleep, and judge the loop by what it did meanwhile."""
        began, cpu_before = time.monotonic(), time.thread_time()
        await asyncio.sleep(seconds)
        took, cpu = time.monotonic() - began, time.thread_time() - cpu_before
        is_strained = cpu > _BUSY_SHARE * took and took > seconds + _LATE_S
        # However long one stall lasts, it is not a lasting overload.
        change = min(took, _SUSTAINED_S / 2) if is_strained else -took
        self._strain_s = min(max(self._strain_s + change, 0), _SUSTAINED_S)
        if self._strain_s in (0, _SUSTAINED_S):
            self.is_overloaded = self._strain_s > 0
