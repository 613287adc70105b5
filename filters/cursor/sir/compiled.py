"""Compiles the filter's functions with Numba, and decides where the compiled code is kept.

Code built ahead by `app/prediction/compiler.py --portable` lies in `precompiled/`, and is used even
if that folder is read-only. Otherwise the first use compiles for this processor into Numba's cache.

Python passes a NumPy record to compiled code inside an array of length one, because Numba unpacks
an array far faster than a bare record.
"""

import hashlib
import os
import platform
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding  # type: ignore[import-untyped]
import numba
from numba.core import caching, event

_Function = TypeVar("_Function", bound=Callable[..., Any])
_config: Any = numba.config

_OPTIONS: dict[str, Any] = {
    # Reordering sums lets loops vectorise. NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    # LLVM must inline a call to vectorise the loop around it. A call that is not inlined may also
    # round differently in the run that compiles it, so one seed would train two different models.
    "forceinline": True,
}

_HERE = Path(__file__).parent
# Numba watches only the file that defines a function. Ours call each other, and share constants,
# across these files, so an edit to any of them must invalidate all compiled code.
_SOURCES = [*sorted(_HERE.glob("*.py")), _HERE.parent / "stroke.py", _HERE.parent / "predictor.py"]
_SOURCE_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:12]

_X86_64_V3 = ("avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe")


class NotCompiledError(Exception):
    """A function was called inside `cached_code_only`, and has yet to be compiled."""


def precompiled_folder(target: str) -> Path:
    return _HERE / "precompiled" / f"{_SOURCE_DIGEST}-numba{numba.__version__}-{target}"


def portable_targets() -> list[str]:
    """Give LLVM's names for the portable targets whose code this processor runs, fastest first."""
    if platform.machine().lower() in ("x86_64", "amd64"):
        features = llvmlite.binding.get_host_cpu_features()
        if all(features.get(name) for name in _X86_64_V3):
            return ["x86-64-v3", "generic"]
    return ["generic"]


def _choose_precompiled() -> Path | None:
    """Point Numba at the fastest target that has been built, unless NUMBA_CPU_NAME names one."""
    for target in [_config.CPU_NAME] if _config.CPU_NAME else portable_targets():
        if precompiled_folder(target).is_dir():
            _config.CPU_NAME, _config.CPU_FEATURES = target, ""
            return precompiled_folder(target)
    return None


_PRECOMPILED = _choose_precompiled()


class _WatchingAllSources:
    def get_source_stamp(self) -> str:
        return _SOURCE_DIGEST


class _InNumbaCacheDir(_WatchingAllSources, caching.UserProvidedCacheLocator): ...


class _BesideTheSource(_WatchingAllSources, caching.InTreeCacheLocator): ...


class _InTheUsersCache(_WatchingAllSources, caching.UserWideCacheLocator): ...


class _Precompiled(_BesideTheSource):
    def get_cache_path(self) -> str:
        return str(_PRECOMPILED)

    def ensure_cache_path(self) -> None:
        """Numba's own check would refuse a read-only folder."""

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> Any:
        if _PRECOMPILED is None:
            return None
        is_built = any(_PRECOMPILED.glob(f"{Path(py_file).stem}.{py_func.__name__}-*.nbi"))
        return cls(py_func, py_file) if is_built or os.access(_PRECOMPILED, os.W_OK) else None


_LOCATORS = ",".join(
    f"{__name__}.{locator.__name__}"
    for locator in (_Precompiled, _InNumbaCacheDir, _BesideTheSource, _InTheUsersCache)
)


def compiled(function: _Function) -> _Function:
    """Decorate a function that Python calls. Its compiled code is kept on disk."""
    # The setting is global, and other users of Numba in this process must not get our locators.
    others, _config.CACHE_LOCATOR_CLASSES = _config.CACHE_LOCATOR_CLASSES, _LOCATORS
    try:
        return cast(_Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # A read-only install with no home has nowhere to keep a cache.
        return inlined(function)
    finally:
        _config.CACHE_LOCATOR_CLASSES = others


def inlined(function: _Function) -> _Function:
    """Decorate a function that only compiled code calls."""
    return cast(_Function, numba.njit(**_OPTIONS)(function))


def cache_folder(function: Any) -> Path | None:
    """Give the folder that keeps a `compiled` function's code, or None if there is none."""
    folder = function.stats.cache_path
    return Path(folder) if folder else None


class _RefuseToCompile(event.Listener):
    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def on_start(self, event: object) -> None:
        if threading.get_ident() == self._thread:
            raise NotCompiledError

    def on_end(self, event: object) -> None:
        pass


@contextmanager
def cached_code_only() -> Iterator[None]:
    """In this thread, raise `NotCompiledError` instead of spending many seconds on compiling."""
    with event.install_listener("numba:compile", _RefuseToCompile()):
        yield
