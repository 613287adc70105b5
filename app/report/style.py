"""The colours and style of the report's plots, and their conversion to inline SVG."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable
from colorsys import hsv_to_rgb
from io import BytesIO
from itertools import chain, count
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

ACCENT, INK, MUTED = "#a3236f", "#22252b", "#8b909a"

_COLOURS = {
    "sir": ACCENT,
    "sir-classic": "#dd9ac2",
    "ewma": "#e69f00",
    "elliptical": "#009e73",
    "kalman": "#0072b2",
    "velocity": "#d55e00",
    "linear-path": "#8c6d31",
    "linear": INK,
    "still": MUTED,
}
_FURTHER_COLOURS = ("#5b3cc4", "#17becf", "#7fbf1f", "#e41a1c", "#0b3d5c", "#b8a9f0")
_STYLE: dict[Any, Any] = {
    "axes.edgecolor": MUTED,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "font.size": 9.5,
    "grid.color": "#ecedf0",
    "legend.columnspacing": 1.4,
    "legend.frameon": False,
    "svg.fonttype": "none",  # The browser has fonts for names in any script.
    "svg.hashsalt": "foreslide",
    "text.parse_math": False,  # A name with dollar signs stays text.
}


def colours(predictors: Iterable[str]) -> dict[str, str]:
    """Give each predictor a colour of its own. The built-in ones always get the same."""
    # Steps of the golden ratio round the hue circle never repeat.
    hues = (to_hex(hsv_to_rgb(step * 0.618034 % 1, 0.7, 0.6)) for step in count())
    further = chain(_FURTHER_COLOURS, hues)
    return {name: _COLOURS.get(name) or next(further) for name in predictors}


def panels(columns: int, *, rows: int = 1, height: float = 3.6) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(10, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def image_url(draw: Callable[[], Figure]) -> str:
    """Draw a figure in the report's style, and give it as a `data:` URL."""
    svg = BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw().savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + b64encode(svg.getvalue()).decode()
