import pytest

from foreslide.app.service.sockets.rate import TokenBucket


def test_a_seconds_worth_may_come_at_once_and_no_more_after_any_rest():
    bucket = TokenBucket(10, now=0)
    assert [bucket.take(1000) for _ in range(11)] == [0] * 11
    assert bucket.take(1000) == pytest.approx(0.1)
    assert bucket.take(1000.04) == pytest.approx(0.06)
    assert bucket.take(1000.11) == 0


@pytest.mark.parametrize("rate", [0.5, 10, 1e12])
def test_a_client_at_the_rate_never_waits(rate):
    bucket = TokenBucket(rate, now=0)
    assert not any(bucket.take(step / rate) for step in range(1000))
