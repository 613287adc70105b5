"""The report's plots of errors: by horizon, by person, calibration, and a replayed trace."""

import math
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...filters.cursor.predictor import DEFAULT_HORIZONS_MS, TICK_MS, Predictor
from ...filters.scoring import Evaluation, replay
from ...filters.scoring.scores import Table
from ...filters.trace import Trace
from .style import ACCENT, INK, MUTED, colours, panels
from .tables import featured, seconds, short_labels

_MAX_NAMED_PEOPLE = 30
_LABEL_CHARS = 30
_LEGEND_CHARS = 130
_REPLAY_HORIZON_MS = 100
_REPLAY_TICKS = 30
_REPLAY_SEARCH_EVENTS = 5000


def by_horizon(evaluation: Evaluation) -> Figure:
    figure, (pixels, ratios) = panels(2)
    _lines(pixels, evaluation.rmse)
    _lines(ratios, evaluation.ratio)
    if evaluation.ratio_interval:
        name = featured(evaluation)
        band = evaluation.ratio_interval[name]
        low, high = np.array(list(band.values())).T
        colour = colours(evaluation.rmse)[name]
        ratios.fill_between(np.array(list(band)) / 1000, low, high, color=colour, alpha=0.15)
    # Constant velocity would flatten every other line.
    pixels.set(ylabel="RMSE (px)", ylim=(0, 1.25 * max(evaluation.rmse["still"].values()) + 1))
    ratios.set(ylabel="ratio to best linear")
    ratios.set_ylim(min(ratios.dataLim.y0, 1) - 0.03, 1.3)
    _legend(figure, pixels)
    return figure


def by_person(evaluation: Evaluation) -> Figure:
    name = featured(evaluation)
    people = sorted(evaluation.people.items(), key=lambda item: -item[1].rmse[name][100])
    height = 1.4 + 0.2 * min(len(people), _MAX_NAMED_PEOPLE)
    figure, all_axes = panels(len(DEFAULT_HORIZONS_MS), height=height)
    rows, colour = np.arange(len(people)), colours(evaluation.rmse)
    named = [person for person, _ in people if len(people) <= _MAX_NAMED_PEOPLE]
    for axes, ms in zip(all_axes, DEFAULT_HORIZONS_MS, strict=True):
        for shown in dict.fromkeys([name, "linear", "still"]):
            errors = [scores.rmse[shown][ms] for _, scores in people]
            axes.plot(errors, rows, "o", color=colour[shown], label=shown, markersize=5)
        axes.set(title=f"{seconds(ms)} ahead", xlabel="RMSE (px)", ylim=(-0.7, len(people) - 0.3))
        axes.set_xlim(0, 1.08 * axes.dataLim.x1 + 1)
        axes.set_yticks(rows[: len(named)], short_labels(named, _LABEL_CHARS))
        axes.tick_params(labelleft=axes is all_axes[0])
    _legend(figure, all_axes[0])
    return figure


def calibration(evaluation: Evaluation) -> Figure:
    figure, (coverage, size) = panels(2)
    coverage.axhline(0.9, color=INK, linewidth=0.8, linestyle=":")
    _lines(coverage, evaluation.coverage)
    coverage.set(ylabel="errors within r90", ylim=(min(coverage.dataLim.y0 - 0.02, 0.8), 1))
    # Whole percentages only, since the labels have no decimals.
    coverage.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    coverage.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _lines(size, evaluation.mean_r90)
    size.set(ylabel="mean r90 (px)", ylim=(0, 1.25 * max(evaluation.mean_r90["still"].values())))
    _legend(figure, size)
    return figure


def replayed(trace: Trace, make_predictor: Callable[[], Predictor], *, with_path: bool) -> Figure:
    """Show the busiest few seconds near the start of `trace`."""
    trace = trace.excerpt(slice(_REPLAY_SEARCH_EVENTS))
    result = replay(trace, make_predictor, [_REPLAY_HORIZON_MS], with_path=with_path)
    figure, (screen, timeline) = panels(2, height=4.2)
    if not len(result.ticks):
        return figure
    ends = np.searchsorted(result.ticks, result.ticks + _REPLAY_TICKS * TICK_MS)
    true_moves = trace.displacements(result.ticks, np.array([_REPLAY_HORIZON_MS]))[:, 0]
    distances = np.hypot(*true_moves.T)
    activity = np.r_[0, np.cumsum(np.sqrt(distances))]
    first = int(np.argmax(activity[ends] - activity[:-1]))
    shown = slice(first, ends[first])
    ticks, moves, radii = result.ticks[shown], result.predicted[shown, 0], result.radii[shown, 0]
    places = trace.position_at(ticks)

    events = trace.latest_event(np.array([ticks[0], ticks[-1] + _REPLAY_HORIZON_MS]))
    screen.plot(*trace.xy[events[0] : events[1] + 1].T, color=INK, linewidth=1, label="recorded")
    screen.plot(*places.T, "o", color=INK, markersize=2.5)
    for place, move, radius in zip(places, moves, radii, strict=True):
        screen.add_patch(Circle(tuple(place + move), radius, color=ACCENT, alpha=0.05, linewidth=0))
    screen.quiver(
        *places.T, *moves.T, angles="xy", scale_units="xy", scale=1, color=ACCENT, width=0.004
    )
    screen.set(xlabel="x (px)", ylabel="y (px)", aspect="equal", adjustable="datalim")
    screen.invert_yaxis()

    times, reach = (ticks - ticks[0]) / 1000, np.hypot(*moves.T)
    timeline.vlines(
        times, np.maximum(reach - radii, 0), reach + radii, ACCENT, alpha=0.18, lw=6, label="± r90"
    )
    timeline.plot(times, reach, "o", color=ACCENT, markersize=4, label="predicted")
    timeline.plot(times, distances[shown], ".-", color=INK, linewidth=0.8, label="recorded")
    timeline.set(xlabel="time (s)", ylabel=f"move in the next {seconds(_REPLAY_HORIZON_MS)} (px)")
    timeline.axhline(0, color=MUTED, linewidth=0.8)
    _legend(figure, timeline)
    return figure


def _lines(axes: Axes, table: Table[float]) -> None:
    colour = colours(table)
    for index, (name, values) in enumerate(table.items()):
        axes.plot(
            np.array(list(values)) / 1000,
            list(values.values()),
            color=colour[name],
            linewidth=1.3 if index else 2.4,
            linestyle="--" if name in ("linear", "still") else "-",
            zorder=2 if index else 3,
            label=name,
        )
    axes.set(xlabel="horizon (s)", xlim=(0, None))


def _legend(figure: Figure, axes: Axes) -> None:
    handles, names = axes.get_legend_handles_labels()
    labels = short_labels(names, _LABEL_CHARS)
    rows = math.ceil(sum(len(label) + 7 for label in labels) / _LEGEND_CHARS)
    figure.legend(handles, labels, loc="outside upper center", ncols=math.ceil(len(labels) / rows))
