"""Each strategy's settings, and the same from a thrifty budget to a lavish one.

The rivals' were chosen in the simulator (`simulator/tune.py`), on other people than those reported
on. `combined` may spend up to the bytes that `foreslide-no-fill` does, and `combined-thrifty` those
that `foreslide-thrifty` does.
"""

Settings = dict[str, float]


def _levels(
    in1: float, in2: float, out1: float, out2: float, in_weight: float = 1, out_weight: float = 1.2
) -> Settings:
    """Give the sizes of the views one and two levels in and out, as multiples of the viewer's."""
    sizes = {"in1": in1, "in2": in2, "out1": out1, "out2": out2}
    return {**sizes, "inWeight": in_weight, "outWeight": out_weight, "waits": 0}


def _hover(margin: float, ahead: float, hover_ahead: float, margin_ahead: float) -> Settings:
    """Give the settings of a ring that is stretched along the hover, in tiles."""
    return {
        "margin": margin,
        "ahead": ahead,
        "hoverAhead": hover_ahead,
        "marginAhead": margin_ahead,
    }


_NO_LEVELS = _levels(0, 0, 0, 0)
_VELOCITY = {"aheadMs": 140}

SWEEP: dict[str, list[Settings]] = {
    "ring": [{"margin": margin} for margin in (0.6, 1, 1.5)],
    "combined": [
        {**_hover(0, 0.8, 1.6, 0), "aheadMs": 100, **_levels(0.55, 0, 0.6, 0.6, 0.4, 1.6)},
        {**_hover(0, 0.2, 1.6, 0.46), **_VELOCITY, **_levels(1, 0.6, 0.95, 0.6)},
        {**_hover(0.5, 1, 2.4, 0.9), **_VELOCITY, **_levels(1.2, 0.8, 1.4, 1)},
    ],
    "openlayers": [{"maxTilesLoading": most} for most in (16, 32, 64)],
    "foreslide": [{"price": 0.33}, {}, {"price": 0.012}],
}

# The second of each sweep is the strategy's usual setting.
SETTINGS: dict[str, Settings] = {
    "stock": {},
    "tuned": {"imageLoaderLimit": 6},
    "tuned-http2": {"imageLoaderLimit": 16},
    **{strategy: budgets[1] for strategy, budgets in SWEEP.items()},
    "combined-thrifty": SWEEP["combined"][0],
    "combined-fill": SWEEP["combined"][1],
    "foreslide-thrifty": {},
    "foreslide-generous": {},
    "foreslide-ready": {"readyDownsample": 2},
    "foreslide-no-fill": {},
    "foreslide-no-predictions": {},
    "foreslide-still": {},
    "openlayers-foreslide": {},
    "oracle": {"aheadMs": 8000},
}

_COMBINED_BY_SCENARIO: dict[str, Settings] = {
    # Where nobody zooms, the best use of the other levels is none.
    "scan": _hover(0.9, 1.2, 3.6, 0.95) | _NO_LEVELS,
    "navigator": _hover(4.5, 8, 8, 4) | _NO_LEVELS,
    "zoom": _hover(0.5, 0.2, 2.4, 0.6) | _levels(0.9, 0.3, 1, 0, 1.4, 1),
}


def settings_for(strategy: str, scenario: str) -> Settings:
    """Give a rival the settings that were chosen for a scenario, or else those for `case`."""
    is_adapted = strategy in ("combined", "combined-fill")
    return SETTINGS[strategy] | (_COMBINED_BY_SCENARIO.get(scenario, {}) if is_adapted else {})
