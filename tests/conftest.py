import pytest
from hypothesis import HealthCheck, settings

from benchmarks.harness.server import serve

pytest_plugins = ["tests.slides.fixtures"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server():
    """One service for all tests that need no options: the synthetic slide, at any sample rate."""
    with serve("--max-sample-rate", 1_000_000) as running:
        yield running
