"""The base class of every part of a model file: frozen, with no unknown or non-finite values."""

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def rounded(values: ArrayLike, decimals: int = 6) -> list:  # type: ignore[type-arg]
    """Give nested lists of short numbers, which keep the file small."""
    return list(np.round(np.asarray(values, dtype=np.float64), decimals).tolist())
