"""Each strategy's settings, and the same from a thrifty budget to a lavish one.

`python -m benchmarks.blur.tune` chose them on other people than those reported on.
"""

Settings = dict[str, float]

STRATEGIES = ("stock", "tuned", "ring", "heading", "velocity", "foreslide", "oracle")

SETTINGS: dict[str, Settings] = {
    "stock": {},
    "tuned": {"imageLoaderLimit": 6},
    "ring": {"margin": 1},
    "heading": {"margin": 0.6, "ahead": 1.5, "marginAhead": 0},
    "velocity": {"margin": 0.8, "aheadMs": 250, "marginAhead": 0},
    "foreslide": {},
    "oracle": {"aheadMs": 500},
}
TUNED_OVER_HTTP2: Settings = {"imageLoaderLimit": 16}

SWEEP: dict[str, list[Settings]] = {
    "ring": [{"margin": margin} for margin in (0.5, 1, 1.5, 2)],
    "foreslide": [{"price": price} for price in (0.3, 0.1, 0.03)],
}
