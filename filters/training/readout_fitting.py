"""Trains the read-out's network with Adam: Huber's loss for the move, and pinball loss for r90."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ..cursor.sir.kernel import Singles
from ..cursor.sir.layout import (
    HORIZONS_MS,
    MIRRORED,
    READOUT_INPUTS,
    READOUT_OUTPUTS,
    WILD_ERROR_UNITS,
)
from ..cursor.sir.perception import EXPECTED, UNIT
from ..cursor.sir.settings import Layer, Readout
from ..stored import rounded
from .readout_examples import Examples

_HIDDEN_UNITS = (96, 64)
_BATCH = 512
_LEAST_STEPS = 400
_LEARNING_RATE, _REFINING_RATE = 3e-3, 3e-4
_REFINING_EPOCHS = 2
_WARM_UP_SHARE = 0.02
_DECAY_IN_ALL = 3.0
"""Over the whole fit, a weight that no example supports shrinks by e to this power."""
_EMPHASIS = np.interp(HORIZONS_MS, [50, 100, 200, 500, 800, 2000], [2, 3, 1.5, 1, 0.3, 0.2])
_RADIUS_EMPHASIS = 0.15


def fit_readout(
    examples: Examples,
    random: np.random.Generator,
    progress: Callable[[int, int], None],
    *,
    epochs: int = 12,
    start: Readout | None = None,
) -> Readout:
    """With `start`, refine that read-out gently instead of learning one from nothing."""
    inputs, units = examples.inputs, examples.scales[:, UNIT]
    targets = examples.moves / units[:, None]
    targets[:, 0] -= examples.scales[:, EXPECTED] / units
    # Squared error in pixels would weigh by the unit squared, and let the few fastest moves decide.
    importance = (units / units.mean(axis=0) * _EMPHASIS).astype(np.float32)

    parameters = _first_parameters(random) if start is None else _parameters_of(start)
    if start is None:
        peak_rate, steps = _LEARNING_RATE, max(epochs * len(inputs) // _BATCH, _LEAST_STEPS)
    else:
        peak_rate, steps = _REFINING_RATE, _REFINING_EPOCHS * len(inputs) // _BATCH + 2
    optimiser = _Adam(parameters, decay=2 * _DECAY_IN_ALL / (steps * peak_rate) * (start is None))
    for step in range(steps):
        batch = random.integers(len(inputs), size=_BATCH)
        batch_inputs, batch_targets = inputs[batch], targets[batch]
        batch_inputs[: _BATCH // 2, -MIRRORED:] *= -1
        batch_targets[: _BATCH // 2, 1] *= -1
        activations = _forward(parameters, batch_inputs)
        slope = _loss_slope(activations.pop(), batch_targets, importance[batch])
        done = (step + 1) / steps
        rate = peak_rate * min(done / _WARM_UP_SHARE, 1 - done)
        optimiser.step(_backward(parameters, activations, slope), rate)
        if step % 100 == 0 or step == steps - 1:
            progress(step + 1, steps)

    first, second, last = (
        Layer(weights=rounded(weights, 4), biases=rounded(biases, 4))
        for weights, biases in zip(parameters[::2], parameters[1::2], strict=True)
    )
    strayed = np.vstack([examples.strayed_at_rest, np.zeros(len(HORIZONS_MS))])
    return Readout(layers=(first, second, last), rest_r90=rounded(np.quantile(strayed, 0.9, 0), 1))


def _first_parameters(random: np.random.Generator) -> list[Singles]:
    """The last layer starts near zero, so that the fit starts from the particles' own forecast."""
    parameters = []
    for inputs, outputs in pairwise([READOUT_INPUTS, *_HIDDEN_UNITS, READOUT_OUTPUTS]):
        deviation = (0.2 if outputs == READOUT_OUTPUTS else 1) / np.sqrt(inputs)
        parameters += [random.normal(0, deviation, (inputs, outputs)), np.zeros(outputs)]
    return [values.astype(np.float32) for values in parameters]


def _parameters_of(readout: Readout) -> list[Singles]:
    return [
        np.array(v, np.float32) for layer in readout.layers for v in (layer.weights, layer.biases)
    ]


def _forward(parameters: list[Singles], inputs: Singles) -> list[Singles]:
    """Give each layer's input, and last the network's output."""
    activations = [inputs]
    for layer in range(0, len(parameters), 2):
        values = activations[-1] @ parameters[layer] + parameters[layer + 1]
        activations.append(values if layer + 2 == len(parameters) else np.maximum(values, 0))
    return activations


def _loss_slope(outputs: Singles, targets: Singles, importance: Singles) -> Singles:
    """Differentiate the loss by the outputs: along, across, and log r90, all in units."""
    outputs = outputs.reshape(len(outputs), 3, -1)
    errors = outputs[:, :2] - targets
    missed_by = np.sqrt(errors[:, 0] ** 2 + errors[:, 1] ** 2) + 1e-6
    slope = np.empty_like(outputs)
    slope[:, :2] = errors * (importance * np.minimum(1, WILD_ERROR_UNITS / missed_by))[:, None]
    slope[:, 2] = _RADIUS_EMPHASIS * ((np.log(missed_by) <= outputs[:, 2]) - np.float32(0.9))
    return slope.reshape(len(outputs), -1) / np.float32(len(outputs))


def _backward(
    parameters: list[Singles], activations: list[Singles], slope: Singles
) -> list[Singles]:
    gradients: list[Singles] = []
    for layer in reversed(range(len(activations))):
        gradients[:0] = activations[layer].T @ slope, slope.sum(axis=0)
        if layer:
            slope = (slope @ parameters[2 * layer].T) * (activations[layer] > 0)
    return gradients


class _Adam:
    """With decoupled weight decay. scikit-learn's networks cannot take our loss."""

    def __init__(self, parameters: list[Singles], decay: float) -> None:
        self._decay = decay
        self._slots = [(p, np.zeros_like(p), np.zeros_like(p)) for p in parameters]

    def step(self, gradients: list[Singles], rate: float) -> None:
        for (values, mean, mean_square), gradient in zip(self._slots, gradients, strict=True):
            # The tiny term keeps idle units' averages from becoming denormal, which is slow.
            mean += 0.1 * (gradient - mean + 1e-20)
            mean_square += 0.01 * (gradient * gradient - mean_square + 1e-20)
            values -= rate * (mean / (np.sqrt(mean_square) + 1e-8) + self._decay * values)
