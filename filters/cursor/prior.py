"""The prior: how likely each shape and size of stroke is, as a Gaussian mixture learned by EM."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from ..stored import Stored, rounded
from ..trace import Floats

_MAX_COMPONENTS, _MAX_STORED_COMPONENTS = 8, 64
_STROKES_PER_COMPONENT = 150
_LIMIT = 20.0

_Row = Annotated[
    list[Annotated[float, Field(ge=-_LIMIT, le=_LIMIT)]], Field(min_length=7, max_length=7)
]
_Matrix = Annotated[list[_Row], Field(min_length=7, max_length=7)]


class Prior(Stored):
    """Its axes are `stroke.PARAMETER_NAMES`, with t0 measured from the start of the peak."""

    weights: list[Annotated[float, Field(gt=0, le=1)]] = Field(
        min_length=1, max_length=_MAX_STORED_COMPONENTS
    )
    means: list[_Row]
    covariances: list[_Matrix]

    @model_validator(mode="after")
    def _is_a_mixture(self) -> Self:
        if not len(self.weights) == len(self.means) == len(self.covariances):
            raise ValueError("weights, means and covariances must be equally many")
        covariances = np.array(self.covariances)
        symmetric = np.allclose(covariances, covariances.transpose(0, 2, 1), atol=1e-5)
        if not symmetric or np.linalg.eigvalsh(covariances).min() <= 1e-9:
            raise ValueError("covariances must be symmetric and positive definite")
        return self

    def draw(self, count: int, random: np.random.Generator) -> tuple[Floats, NDArray[np.int64]]:
        """Give `count` strokes, with shape (7, count), and the component of each."""
        weights = np.array(self.weights)
        components = random.choice(len(weights), count, p=weights / weights.sum())
        roots = np.linalg.cholesky(np.array(self.covariances))[components]
        spread = (roots @ random.standard_normal((count, 7, 1)))[..., 0]
        return (np.array(self.means)[components] + spread).T, components


def learn_prior(parameters: Floats, *, seed: int) -> Prior:
    """Learn from fitted strokes, with shape (strokes, 7)."""
    from sklearn.mixture import GaussianMixture  # Slow to import, and serving never needs it.

    components = int(np.clip(len(parameters) // _STROKES_PER_COMPONENT, 1, _MAX_COMPONENTS))
    mixture = GaussianMixture(components, reg_covar=1e-4, max_iter=500, random_state=seed)
    mixture.fit(parameters)
    # A session of wild coordinates can spread a component wider than a model file allows.
    excess = np.maximum(np.abs(mixture.covariances_).max(axis=(1, 2), keepdims=True) / _LIMIT, 1)
    return Prior(
        weights=rounded(np.maximum(mixture.weights_, 1e-6)),
        means=rounded(mixture.means_.clip(-_LIMIT, _LIMIT)),
        covariances=rounded(mixture.covariances_ / excess),
    )


def blend(old: Prior, new: Prior, new_share: float) -> Prior:
    """Mix two priors, keeping the heaviest components if there are too many."""
    weights = np.r_[(1 - new_share) * np.array(old.weights), new_share * np.array(new.weights)]
    kept = np.argsort(-weights)[:_MAX_STORED_COMPONENTS]
    return Prior(
        weights=rounded(np.maximum(weights[kept] / weights[kept].sum(), 1e-6)),
        means=rounded(np.array(old.means + new.means)[kept]),
        covariances=rounded(np.array(old.covariances + new.covariances)[kept]),
    )
