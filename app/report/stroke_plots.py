"""The report's plots of strokes: example fits, and the prior beside the fitted parameters."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm

from ...filters.cursor.prior import Prior
from ...filters.cursor.stroke import PARAMETER_NAMES, speed
from ...filters.training.stroke_fitting import FittedStroke
from .style import ACCENT, INK, MUTED, panels

_EXAMPLES = 8
_LABELS = ("t₀ (s)", "ln D₁", "ln D₂", "µ₁", "µ₂", "ln σ₁", "ln σ₂")


def fitted_strokes(strokes: Sequence[FittedStroke]) -> Figure:
    """Show fits evenly spread from good to poor, not a pick of the best."""
    ranked = sorted(strokes, key=lambda stroke: -stroke.snr_db)
    count = min(_EXAMPLES, len(ranked))
    figure, all_axes = panels(_EXAMPLES // 2, rows=2, height=4.2)
    for index, axes in enumerate(all_axes[:count]):
        stroke = ranked[int((index + 0.5) / count * len(ranked))]
        times = np.linspace(0, stroke.times[-1] + stroke.times[0], 120)
        axes.plot(times, speed(stroke.parameters, times), color=ACCENT)
        axes.plot(stroke.times, stroke.speeds, "o", color=INK, markersize=2.5)
        axes.set_title(f"{stroke.snr_db:.0f} dB")
    for axes in all_axes[count:]:
        axes.set_visible(False)
    figure.supxlabel("time (s)", fontsize="medium")
    figure.supylabel("speed (px/s)", fontsize="medium")
    return figure


def prior_marginals(prior: Prior, strokes: Sequence[FittedStroke]) -> Figure:
    figure, all_axes = panels(4, rows=2, height=4.0)
    weights, means = np.array(prior.weights), np.array(prior.means)
    deviations = np.sqrt(np.diagonal(np.array(prior.covariances), axis1=1, axis2=2))
    fitted = np.reshape([stroke.parameters for stroke in strokes], (-1, len(PARAMETER_NAMES)))
    for axes, label, mean, deviation, values in zip(
        all_axes, _LABELS, means.T, deviations.T, fitted.T, strict=False
    ):
        span = np.r_[mean - 2.5 * deviation, mean + 2.5 * deviation]
        if len(values):
            span = np.r_[span, np.percentile(values, [1, 99])]
            edges = np.linspace(span.min(), span.max(), 41)
            density = np.histogram(values, edges)[0] / (len(values) * (edges[1] - edges[0]))
            axes.stairs(density, edges, fill=True, color=MUTED, alpha=0.45, label="these traces")
        grid = np.linspace(span.min(), span.max(), 200)
        axes.plot(grid, norm.pdf(grid[:, None], mean, deviation) @ weights, ACCENT, label="prior")
        axes.set(xlabel=label, yticks=[])
    all_axes[-1].axis("off")
    all_axes[-1].legend(*all_axes[0].get_legend_handles_labels(), loc="center")
    return figure
