"""The read-out: a small neural network between the particles and the prediction.

The particles estimate only the distance ahead. The network corrects that distance, adds the
sideways part of the move, and gives the radius r90.
"""

import numpy as np

from ...trace import Floats
from .compiled import inlined
from .kernel import Singles
from .layout import HORIZONS_MS, MIRRORED
from .settings import Readout

ALONG, ACROSS, LOG_RADIUS = range(3)


class Network:
    """A stored read-out as arrays, which all sessions share."""

    def __init__(self, readout: Readout) -> None:
        self.rest_r90 = readout.rest_r90
        self.feature_count = len(readout.layers[1].biases)
        self.layers = tuple(
            np.array([*layer.weights, layer.biases], np.float32) for layer in readout.layers
        )
        """Each has a row for every input, and then one of biases."""


@inlined
def evaluate(inputs: Singles, layers: tuple[Singles, ...]) -> tuple[Singles, Floats]:
    """Give the last hidden layer's features (2, many) and the outputs (3, horizons).

    The outputs are not in pixels: `Perception.scales` gives their unit.

    The result is the mean over the movement and its mirror image, so that left and right turns are
    treated alike. Row ALONG of the features is the mean of the two, and ACROSS half their
    difference.
    """
    first, second, last = layers
    unmirrored = len(inputs) - MIRRORED
    shared, differing = first[-1].copy(), np.zeros(first.shape[1], np.float32)
    _add_product(shared, inputs[:unmirrored], first)
    _add_product(differing, inputs[unmirrored:], first[unmirrored:])
    hidden = np.empty((2, len(shared)), np.float32)
    for j in range(len(shared)):
        hidden[0, j] = max(shared[j] + differing[j], np.float32(0))
        hidden[1, j] = max(shared[j] - differing[j], np.float32(0))

    seen, mirrored = second[-1].copy(), second[-1].copy()
    _add_product(seen, hidden[0], second)
    _add_product(mirrored, hidden[1], second)
    features = np.empty((2, len(seen)), np.float32)
    for j in range(len(seen)):
        one, other = max(seen[j], np.float32(0)), max(mirrored[j], np.float32(0))
        features[ALONG, j], features[ACROSS, j] = (one + other) / 2, (one - other) / 2

    # The last layer is linear, so applying it to those two rows equals averaging its two results.
    shared, differing = last[-1].copy(), np.zeros(last.shape[1], np.float32)
    _add_product(shared, features[ALONG], last)
    _add_product(differing, features[ACROSS], last)
    outputs = np.empty((3, len(HORIZONS_MS)))
    for row in range(3):
        values = differing if row == ACROSS else shared
        for horizon in range(len(HORIZONS_MS)):
            outputs[row, horizon] = values[row * len(HORIZONS_MS) + horizon]
    return features, outputs


@inlined
def _add_product(sums: Singles, inputs: Singles, weights: Singles) -> None:
    """Add `inputs @ weights`. Taking four rows at a time saves most of the stores to `sums`."""
    in_fours = len(inputs) - len(inputs) % 4
    for i in range(0, in_fours, 4):
        a, b, c, d = inputs[i], inputs[i + 1], inputs[i + 2], inputs[i + 3]
        row_a, row_b, row_c, row_d = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for j in range(len(sums)):
            sums[j] += (a * row_a[j] + b * row_b[j]) + (c * row_c[j] + d * row_d[j])
    for i in range(in_fours, len(inputs)):
        value, row = inputs[i], weights[i]
        for j in range(len(sums)):
            sums[j] += value * row[j]
