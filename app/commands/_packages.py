"""Checks for the packages that only training and reports need, which a serving image leaves out."""

from importlib.util import find_spec

from ._messages import fail

_PACKAGE_NAMES = {"sklearn": "scikit-learn"}


def require(purpose: str, *modules: str) -> None:
    if missing := [_PACKAGE_NAMES.get(name, name) for name in modules if not find_spec(name)]:
        fail(
            f"{purpose} needs {', '.join(missing)}, which this install lacks. Run it in a full "
            f"install of Foreslide, or add what is missing: pip install {' '.join(missing)}"
        )
