"""Each strategy's settings, and the same from a thrifty budget to a lavish one.

`python -m benchmarks.blur.tune` chose the rivals' on other people than those reported on.
"""

Settings = dict[str, float]

_LEVELS = {"in1": 1, "in2": 0.6, "out1": 1, "out2": 0, "inWeight": 1, "outWeight": 1, "waits": 0}
_HOVER = {"margin": 0.53, "ahead": 1, "hoverAhead": 1.6, "marginAhead": 0.46}

SWEEP: dict[str, list[Settings]] = {
    "ring": [{"margin": margin} for margin in (0.6, 1, 1.5)],
    "heading": [
        {"margin": 0.43, "ahead": 0.73, "marginAhead": 0.43},
        {"margin": 0.53, "ahead": 1.61, "marginAhead": 0.46},
        {"margin": 1.05, "ahead": 2.95, "marginAhead": -0.08},
    ],
    "velocity": [
        {"margin": 0.48, "aheadMs": 61, "marginAhead": 0.52},
        {"margin": 0.72, "aheadMs": 138, "marginAhead": 0.82},
        {"margin": 1.0, "aheadMs": 216, "marginAhead": 1.02},
    ],
    "hover": [_HOVER] * 3,
    "pyramid": [{"margin": 0.6, **_LEVELS}] * 3,
    "combined": [{**_HOVER, "aheadMs": 140, **_LEVELS}] * 3,
    "foreslide": [{"price": 0.3}, {}, {"price": 0.012}],
}

SETTINGS: dict[str, Settings] = {
    "stock": {},
    "tuned": {"imageLoaderLimit": 6},
    **{strategy: budgets[1] for strategy, budgets in SWEEP.items()},
    "foreslide-thrifty": {},
    "foreslide-generous": {},
    "foreslide-offline": {},
    "oracle": {"aheadMs": 8000},
}
TUNED_OVER_HTTP2: Settings = {"imageLoaderLimit": 16}

_BY_SCENARIO: dict[str, dict[str, Settings]] = {}


def settings_for(strategy: str, scenario: str) -> Settings:
    """Give a rival the settings that were tuned for a scenario, or else those for `reading`."""
    return _BY_SCENARIO.get(scenario, {}).get(strategy, SETTINGS[strategy])
