"""Reads the `button` and `state` columns of the SapiMouse and Balabit data sets."""

from collections.abc import Container

import numpy as np
from numpy.typing import NDArray

from .cells import TextColumn

REQUIRED = {"button", "state"}

_NONE, _LEFT, _RIGHT, _MIDDLE, _WHEEL = 0, 1, 2, 4, 255
_BUTTONS = {"": _NONE, "nobutton": _NONE, "left": _LEFT, "right": _RIGHT, "scroll": _WHEEL}
_MOVE, _DRAG, _PRESS, _RELEASE = range(4)
_STATES = {"drag": _DRAG, "pressed": _PRESS, "released": _RELEASE}


def usual_unit(roles: Container[str]) -> str | None:
    if "client timestamp" not in roles:
        return None
    return "s" if "record timestamp" in roles else "ms"


def actions(button: TextColumn, state: TextColumn) -> NDArray[np.uint8]:
    """Give each row's button and state, with shape (rows, 2)."""
    return np.column_stack([button.translate(_BUTTONS, _MIDDLE), state.translate(_STATES, _MOVE)])


def held_buttons(rows: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """Give the buttons held after each row, and which rows have a position (wheel rows do not)."""
    held = 0
    history = bytearray()
    for button, state in zip(rows[:, 0].tobytes(), rows[:, 1].tobytes(), strict=True):
        if button == _WHEEL:
            pass
        elif state == _MOVE:  # Also ends a press whose release was never logged.
            held = 0
        elif state == _RELEASE:
            held &= ~button
        else:  # Balabit's drags name no button.
            held = held | button or _LEFT
        history.append(held)
    return np.frombuffer(history, dtype=np.uint8), rows[:, 0] != _WHEEL
