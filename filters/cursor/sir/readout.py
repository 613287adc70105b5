"""The read-out: a small network that bends and scales the move that the particles expect."""

import numpy as np

from ...trace import Floats
from .compiled import compiled, inlined
from .kernel import Singles
from .layout import HORIZONS_MS, MIRRORED
from .settings import Readout

ALONG, ACROSS, LOG_RADIUS = range(3)


class Network:
    """A stored read-out as arrays, which all sessions share."""

    def __init__(self, readout: Readout) -> None:
        self.rest_r90 = readout.rest_r90
        self.feature_count = len(readout.layers[1].biases)
        self._layers = [
            np.array([*layer.weights, layer.biases], np.float32) for layer in readout.layers
        ]

    def evaluate(self, inputs: Singles, features: Singles, outputs: Floats) -> None:
        """Fill `outputs` (3, horizons), in units, and the last hidden layer's `features` (2, many).

        The result is the mean over the scene and its mirror image, so left and right turns are
        treated alike. Row ALONG of `features` is what the two share, and ACROSS how they differ.
        """
        first, second, last = self._layers
        _evaluate(inputs, first, second, last, features, outputs)


@inlined
def _dense(inputs: Singles, layer: Singles, rectify: bool) -> Singles:
    """The layer's last row holds its biases."""
    outputs = layer[-1].copy()
    for i in range(len(inputs)):
        value, weights = inputs[i], layer[i]
        for j in range(len(outputs)):
            outputs[j] += value * weights[j]
    for j in range(len(outputs) if rectify else 0):
        outputs[j] = max(outputs[j], np.float32(0))
    return np.asarray(outputs)


@compiled
def _evaluate(
    inputs: Singles,
    first: Singles,
    second: Singles,
    last: Singles,
    features: Singles,
    outputs: Floats,
) -> None:
    mirrored = inputs.copy()
    for i in range(len(inputs) - MIRRORED, len(inputs)):
        mirrored[i] = -inputs[i]
    seen = _dense(_dense(inputs, first, True), second, True)
    reflected = _dense(_dense(mirrored, first, True), second, True)
    for j in range(len(seen)):
        features[ALONG, j] = (seen[j] + reflected[j]) / 2
        features[ACROSS, j] = (seen[j] - reflected[j]) / 2

    seen, reflected = _dense(seen, last, False), _dense(reflected, last, False)
    for row in range(3):
        sign = -1 if row == ACROSS else 1
        for horizon in range(len(HORIZONS_MS)):
            slot = row * len(HORIZONS_MS) + horizon
            outputs[row, horizon] = (seen[slot] + sign * reflected[slot]) / 2
