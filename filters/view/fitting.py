"""Learns the habits that sessions start from, out of recordings that hold views."""

import math
from collections.abc import Iterable

from ..trace import Trace
from .acts import ActTracker
from .habits import Habits, RunningHabits
from .next_act import NextAct

START_ACTS = 10.0
"""The values that fitting starts from weigh as much as this many acts."""


def learn_habits(traces: Iterable[Trace], start: Habits) -> Habits:
    """Average over all traces what a session would learn from each.

    A habit that the traces say nothing of, as when none holds views, keeps its value.
    """
    habits = RunningHabits(start, START_ACTS, remembered_acts=math.inf)
    for trace in traces:
        if trace.views is None:
            continue
        tracker, next_act = ActTracker(), NextAct(habits)
        for sample, gesture, view in trace.viewer_samples():
            if act := tracker.observe(sample.t, sample.x, sample.y, gesture, view):
                next_act.learn(act)
    return Habits(**habits.values)
