"""A viewer that feeds the forecaster, and two predictors whose answers are known."""

import cmath
import math
from types import SimpleNamespace

from foreslide.filters.cursor.predictor import Displacement, Sample, StrokeEstimate
from foreslide.filters.view.forecast import ViewForecaster
from foreslide.filters.view.geometry import View
from foreslide.filters.view.habits import Habits


class Steady:
    """A plain predictor that always expects the same displacement."""

    def __init__(self, shift=0j):
        self.shift = shift

    def observe(self, sample):
        pass

    def predict(self, horizons_ms):
        return [Displacement(ms, self.shift.real, self.shift.imag, 40) for ms in horizons_ms]


class Stroking(Steady):
    def stroke(self):
        return StrokeEstimate(0, 1, 0, 0, 0, 1, 1, heading=(0, 1), remaining_px=(40, 80, 160))


class Viewer:
    """Moves a view as OpenSeadragon does, and keeps the newest forecast."""

    def __init__(self, predictor=None, habits=None, **view):
        self.forecaster = ViewForecaster(predictor or Steady(), habits or Habits())
        self.samples = []
        self.view = View(50_000, 50_000, 0.5, 1600, 1000)._replace(**view)
        self.cursor, self.t = 800 + 500j, 0
        self.step("hover")

    def step(self, gesture, cursor=0j, view=0j):
        old = self.view
        shift = (-view.conjugate() if old.flip else view) / cmath.rect(
            old.zoom, math.radians(old.rotation)
        )
        self.view = old._replace(x=old.x + shift.real, y=old.y + shift.imag)
        self.cursor += cursor
        self.t += 100
        sample = Sample(self.t, self.cursor.real, self.cursor.imag)
        self.samples.append((sample, gesture, self.view))
        moves = self.forecaster.forecast(sample, gesture, self.view)
        self.moves = [SimpleNamespace(shift=complex(m["dx"], m["dy"]), **m) for m in moves]

    def pan(self, shift, gesture="canvas", gain=-1, release=True):
        self.step(gesture)
        for _ in range(4):
            self.step(gesture, shift / 4 / gain, shift / 4)
        if release:
            self.step("hover")

    def hover(self, shift):
        for _ in range(2):
            self.step("hover", shift / 2)

    def zoom(self, factor, steps=2, about_centre=False):
        focus = 0j if about_centre else self.cursor - (800 + 500j)
        for _ in range(steps):
            old, zoom = self.view, self.view.zoom * factor ** (1 / steps)
            shift = focus * (1 / old.zoom - 1 / zoom)
            self.view = old._replace(x=old.x + shift.real, y=old.y + shift.imag, zoom=zoom)
            self.step("hover")
        for _ in range(3):
            self.step("hover")

    @property
    def pans(self):
        return [move for move in self.moves if move.zoom == 1]

    def chance_of_zoom(self, way):
        return sum(move.chance for move in self.moves if (move.zoom - 1) * way > 0)

    def chance_towards(self, direction):
        return sum(
            move.chance
            for move in self.moves
            if move.zoom == 1
            and move.spread < 0.5
            and abs(cmath.phase(move.shift / direction)) < 0.4
        )
