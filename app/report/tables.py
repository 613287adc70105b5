"""An evaluation as tables of text, which the terminal and the page both show."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...filters.cursor.predictor import DEFAULT_HORIZONS_MS
from ...filters.scoring import Evaluation, Scores

_SHOWN_MS = (100, 200, 300, 500, 1000, 2000)


class TextTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def overall_tables(evaluation: Evaluation) -> list[TextTable]:
    tables = [
        rmse_table(evaluation, "RMSE in pixels"),
        ratio_table(evaluation, "RMSE as a ratio to best linear"),
    ]
    if drags := evaluation.drags:
        tables += [
            rmse_table(drags, f"Drags alone ({drags.ticks:,} ticks): RMSE in pixels"),
            ratio_table(drags, "Drags alone: ratio to best linear"),
        ]
    return [*tables, _coverage_table(evaluation)]


def people_tables(evaluation: Evaluation) -> list[TextTable]:
    if len(evaluation.people) < 2:
        return []
    tests = [_variance_table(evaluation)] if evaluation.variance_tests else []
    return [_person_table(evaluation), *tests]


def rmse_table(scores: Scores, title: str) -> TextTable:
    horizons = [ms for ms in _SHOWN_MS if ms in scores.rmse[featured(scores)]]
    return _by_predictor(title, scores, horizons, lambda name, ms: f"{scores.rmse[name][ms]:.1f}")


def ratio_table(scores: Scores, title: str) -> TextTable:
    def cell(name: str, ms: int) -> str:
        text = ratio_text(scores.ratio[name][ms])
        if scores.ratio_interval:
            low, high = scores.ratio_interval[name][ms]
            text += f" ({low:.2f}-{high:.2f})" if low < high else ""
        return text

    suffix = " (95% interval)" if scores.ratio_interval else ""
    return _by_predictor(title + suffix, scores, DEFAULT_HORIZONS_MS, cell)


def featured(scores: Scores) -> str:
    """The first predictor, which gets the per-person table and the plots that have room for one."""
    return next(iter(scores.rmse))


def ratio_text(ratio: float) -> str:
    return "n/a" if math.isnan(ratio) else f"{ratio:.3f}"


def printable(name: str) -> str:
    """A name comes from a file or a client. Control codes would drive a terminal or break SVG."""
    return "".join(char if char.isprintable() else " " for char in name)


def seconds(ms: int) -> str:
    return f"{ms / 1000:g} s"


def _by_predictor(
    title: str, scores: Scores, horizons: Sequence[int], cell: Callable[[str, int], str]
) -> TextTable:
    rows = [[name, *(cell(name, ms) for ms in horizons)] for name in scores.rmse]
    return TextTable(title, ["predictor", *map(seconds, horizons)], rows)


def _coverage_table(evaluation: Evaluation) -> TextTable:
    def cell(name: str, ms: int) -> str:
        return f"{evaluation.coverage[name][ms]:.1%} ({evaluation.mean_r90[name][ms]:.0f})"

    title = "Errors within r90 (its mean in pixels), and mean run time"
    table = _by_predictor(title, evaluation, DEFAULT_HORIZONS_MS, cell)
    rows = [[*row, f"{evaluation.run_time_us[row[0]]:.0f}"] for row in table.rows]
    return TextTable(title, [*table.header, "µs a sample"], rows)


def _person_table(evaluation: Evaluation) -> TextTable:
    name = featured(evaluation)
    rows = [
        [
            person,
            f"{scores.ticks:,}",
            *(
                f"{scores.rmse[name][ms]:.1f} ({ratio_text(scores.ratio[name][ms])})"
                for ms in DEFAULT_HORIZONS_MS
            ),
        ]
        for person, scores in evaluation.people.items()
    ]
    title = f"Each person: RMSE of {name} in pixels (ratio to best linear)"
    return TextTable(title, ["person", "ticks", *map(seconds, DEFAULT_HORIZONS_MS)], rows)


def _variance_table(evaluation: Evaluation) -> TextTable:
    ms = DEFAULT_HORIZONS_MS[0]
    rows = [
        [name]
        + [
            text
            for test in (tests[ms].bartlett, tests[ms].levene)
            for text in (f"{test.statistic:.1f}", "<0.001" if test.p < 0.001 else f"{test.p:.3f}")
        ]
        for name, tests in evaluation.variance_tests.items()
        if ms in tests
    ]
    title = f"Does the error's variance at {seconds(ms)} depend on the person?"
    return TextTable(title, ["predictor", "Bartlett", "p", "Levene", "p"], rows)
