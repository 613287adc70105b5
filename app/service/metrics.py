"""What `/metrics` reports. No label holds a slide's name or anything else that a client chose."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from itertools import accumulate

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector
from prometheus_client.core import (
    CounterMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from ..traces.recording import Recorder

_LATENCY_BUCKETS_S = (1e-4, 2.5e-4, 5e-4, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 1.0, math.inf)


class Reading(Collector):
    """Reports figures that another part keeps for itself."""

    def __init__(self, read: Callable[[], Iterable[Metric]]) -> None:
        self._read = read

    def collect(self) -> Iterable[Metric]:
        return self._read()


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.sessions = Gauge(
            "foreslide_sessions", "Open WebSockets.", ["socket"], registry=registry
        )
        self.closes = Counter(
            "foreslide_closes", "Ended WebSockets.", ["socket", "code"], registry=registry
        )
        self.shed = Counter(
            "foreslide_shed_samples", "Samples dropped for newer ones.", registry=registry
        )
        self.errors = Counter("foreslide_errors", "Error replies.", ["code"], registry=registry)
        self.refusals = Counter(
            "foreslide_refusals", "Requests refused access.", ["check"], registry=registry
        )
        # What every prediction adds to is kept in plain numbers: the library's own take locks.
        self._answers = [0] * len(_LATENCY_BUCKETS_S)
        self._answering_s = 0.0
        self._scored = self._served_error = self._still_error = 0.0
        registry.register(Reading(self._read_predictions))

    def answered(self, seconds: float) -> None:
        self._answers[bisect_left(_LATENCY_BUCKETS_S, seconds)] += 1
        self._answering_s += seconds

    def score(self, served_error: float, still_error: float) -> None:
        self._scored += 1
        self._served_error += served_error
        self._still_error += still_error

    def _read_predictions(self) -> Iterable[Metric]:
        bounds = map(floatToGoString, _LATENCY_BUCKETS_S)
        yield HistogramMetricFamily(
            "foreslide_prediction_seconds",
            "Time from reading a sample to sending its prediction.",
            list(zip(bounds, accumulate(self._answers), strict=True)),
            self._answering_s,
        )
        yield CounterMetricFamily("foreslide_scored_predictions", "Those scored.", self._scored)
        errors = CounterMetricFamily(
            "foreslide_squared_error_pixels",
            "Summed squared error 0.1 s ahead, of the predictor being served and of staying still.",
            labels=["predictor"],
        )
        errors.add_metric(["served"], self._served_error)
        errors.add_metric(["still"], self._still_error)
        yield errors

    def watch_recorder(self, recorder: Recorder) -> None:
        def read() -> Iterable[Metric]:
            yield CounterMetricFamily(
                "foreslide_unrecorded_samples", "Samples the disk did not take.", recorder.dropped
            )

        self.registry.register(Reading(read))
