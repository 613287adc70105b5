"""Adds up the metrics of all workers, so that `/metrics` describes the whole service.

prometheus-client's multiprocess mode is not used, since it cannot report custom collectors.
"""

import pickle
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from operator import add
from pathlib import Path

from prometheus_client import CollectorRegistry
from prometheus_client.core import Metric
from prometheus_client.samples import Sample

from .mailbox import Mailboxes
from .roster import Roster

# Every worker has the same slides, sources and limits, so these gauges are not summed.
_SAME_EVERYWHERE = ("foreslide_slides", "foreslide_source", "process_max_fds")


class Totals:
    """A worker saves its counters whenever it reports them, and its replacement goes on from there.

    Otherwise a crash would lower the totals, which Prometheus reads as a restart from zero.
    """

    def __init__(
        self, registry: CollectorRegistry, roster: Roster, mailboxes: Mailboxes, folder: Path
    ) -> None:
        self._registry = registry
        self._roster = roster
        self._mailboxes = mailboxes
        self._folder = folder
        self._inherited = self._saved(roster.own_index)
        self._lock = threading.Lock()

    def own(self) -> list[Metric]:
        file = self._file(self._roster.own_index)
        with self._lock:
            families = merged([*self._registry.collect(), *self._inherited])
            counters = [family for family in families if family.type != "gauge"]
            with suppress(OSError):
                file.with_suffix(".new").write_bytes(pickle.dumps(counters))
                file.with_suffix(".new").replace(file)
        return families

    def collect(self) -> list[Metric]:
        """Ask every worker. This blocks."""
        families = self.own()
        for index in range(len(self._roster.rows)):
            if index != self._roster.own_index:
                families += self._mailboxes.metrics(index) or self._saved(index)
        return merged(families)

    def _saved(self, index: int) -> list[Metric]:
        with suppress(OSError):
            families: list[Metric] = pickle.loads(self._file(index).read_bytes())
            return families
        return []

    def _file(self, index: int) -> Path:
        return self._folder / f"{index}.counters"


def merged(families: Iterable[Metric]) -> list[Metric]:
    """Combine the samples that have the same name and labels."""
    totals: dict[str, Metric] = {}
    samples: dict[str, dict[object, Sample]] = {}
    for family in families:
        totals.setdefault(family.name, Metric(family.name, family.documentation, family.type))
        known = samples.setdefault(family.name, {})
        for sample in family.samples:
            key = sample.name, frozenset(sample.labels.items())
            if earlier := known.get(key):
                sample = sample._replace(value=_combiner(sample.name)(earlier.value, sample.value))
            known[key] = sample
    for name, total in totals.items():
        total.samples = list(samples[name].values())
    return list(totals.values())


def _combiner(name: str) -> Callable[[float, float], float]:
    if name.endswith(("_created", "_start_time_seconds")):
        return min
    if name.endswith("_info") or (
        name.startswith(_SAME_EVERYWHERE) and not name.endswith("_total")
    ):
        return max
    return add
