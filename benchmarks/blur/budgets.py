"""Each strategy's settings, and the same from a thrifty budget to a lavish one.

`python -m benchmarks.blur.tune` chose the rivals' on other people than those reported on.
"""

Settings = dict[str, float]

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
    "foreslide": [{"price": 1.3}, {}, {"price": 0.25}],
}

# The second of each sweep spends as many bytes as a ring of one tile does.
SETTINGS: dict[str, Settings] = {
    "stock": {},
    "tuned": {"imageLoaderLimit": 6},
    **{strategy: budgets[1] for strategy, budgets in SWEEP.items()},
    "oracle": {"aheadMs": 500},
}
TUNED_OVER_HTTP2: Settings = {"imageLoaderLimit": 16}
