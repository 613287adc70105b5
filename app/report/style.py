"""How the report's plots look, and how they get into the page."""

import warnings
from base64 import b64encode
from collections.abc import Callable
from io import BytesIO
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

ACCENT, INK, MUTED = "#a3236f", "#22252b", "#8b909a"

_COLOURS = {
    "sir": ACCENT,
    "sir-classic": "#dd9ac2",
    "ewma": "#e69f00",
    "elliptical": "#009e73",
    "kalman": "#0072b2",
    "velocity": "#d55e00",
    "linear": INK,
    "still": MUTED,
}
_OWN_COLOUR = "#5b3cc4"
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


def colour(predictor: str) -> str:
    return _COLOURS.get(predictor, _OWN_COLOUR)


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
