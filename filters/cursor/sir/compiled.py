"""How our functions are compiled.

Numba's cache notices edits only to the file that defines a function, so a compiled function never
calls one from another file. Python passes a record as an array of one, which Numba takes in far
faster than the record itself.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def compiled(function: _Function) -> _Function:
    options: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy"}
    try:
        return cast(_Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # A read-only install with no home has nowhere to keep a cache.
        return cast(_Function, numba.njit(**options)(function))


def inlined(function: _Function) -> _Function:
    """For every function that compiled code calls.

    LLVM must inline it before it can vectorise the loop around it. And one that is not inlined may
    round differently in the run that compiles it, so the same seed would train another model.
    """
    options: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy"}
    return cast(_Function, numba.njit(forceinline=True, **options)(function))
