"""A token bucket: a rate limit that lets a second's worth of messages come at once."""


class TokenBucket:
    """Fills at `rate` tokens a second, up to a second's worth and one more."""

    def __init__(self, rate: float, now: float) -> None:
        self._rate = rate
        self._tokens = self._capacity = rate + 1
        self._updated = now

    def take(self, now: float) -> float:
        """Take a token and give 0, or take none and give the seconds until there is one."""
        self._tokens = min(self._capacity, self._tokens + (now - self._updated) * self._rate)
        self._updated = now
        if self._tokens < 1:
            return (1 - self._tokens) / self._rate
        self._tokens -= 1
        return 0.0
