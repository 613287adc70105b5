"""The particle filters over delta-lognormal strokes: `sir` and the thesis's `sir-classic`."""
