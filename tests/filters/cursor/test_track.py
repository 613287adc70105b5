import numpy as np
import pytest

from foreslide.filters import Sample
from foreslide.filters.cursor.sir import layout
from foreslide.filters.cursor.sir.track import Track, X


def steady(track, *, events_per_tick, ticks=40, px_per_ms=0.6):
    for tick in range(ticks):
        times = 100 * (tick - 1 + np.arange(1, events_per_tick + 1) / max(events_per_tick, 1))
        path = [(t, px_per_ms * t, 0) for t in times]
        in_motion = track.follow(Sample(100 * tick, px_per_ms * 100 * tick, 0, 0, path))
    return in_motion


@pytest.mark.parametrize("events_per_tick", [0, 1, 6, 14, 100, 1000])
def test_any_event_rate_gives_the_same_measurements(events_per_tick):
    track = Track()
    assert steady(track, events_per_tick=events_per_tick)
    assert track.observation[layout.DISTANCES :] == pytest.approx(60 * np.diff(layout.PART_EDGES))
    assert track.recent[0, X] - track.recent[:, X] == pytest.approx(0.6 * layout.LAGS_MS)
    assert track.observation[layout.DETAIL] == (events_per_tick > 1)
    assert track.heading == (1, 0)


def test_a_missing_sample_gives_one_longer_observation():
    track = Track()
    steady(track, events_per_tick=0)
    track.follow(Sample(4100, 0.6 * 4100, 0))
    assert track.observation[layout.ELAPSED_S] == pytest.approx(0.2)
    assert track.observation[layout.DISTANCES :].sum() == pytest.approx(120)
    assert not track.observation[layout.AFRESH]


def test_a_move_after_a_rest_starts_afresh_and_is_not_spread_over_the_rest():
    track = Track()
    steady(track, events_per_tick=6)
    assert not track.follow(Sample(4200, 2340, 0))
    assert track.follow(Sample(9000, 2340, 12, 0, [(9000, 2340, 12)]))
    assert track.observation[layout.AFRESH]
    assert track.observation[layout.DISTANCES :] == pytest.approx([0, 0, 0, 12], abs=0.01)
    assert track.observation[layout.TURN] == pytest.approx(1)


def test_a_clock_that_runs_backwards_makes_no_stroke_of_the_jump():
    track = Track()
    steady(track, events_per_tick=0)
    assert not track.follow(Sample(50, -900, 700))
    assert track.follow(Sample(150, -900, 710))
    assert track.observation[layout.DISTANCES :].sum() == pytest.approx(10)


def test_an_observation_ends_at_the_last_event_and_says_how_late_the_sample_is():
    track = Track()
    steady(track, events_per_tick=6)
    path = [(t, 0.6 * t, 0) for t in (3918, 3936, 3954, 3972, 3990)]
    track.follow(Sample(4000, *path[-1][1:], 0, path))
    assert track.observation[[layout.ELAPSED_S, layout.LATE_S]] == pytest.approx([0.09, 0.01])
    assert track.observation[layout.DISTANCES :] == pytest.approx(54 * np.diff(layout.PART_EDGES))


def test_the_heading_is_that_of_the_last_events_and_not_of_the_tick():
    track = Track()
    steady(track, events_per_tick=6)
    path = [(3920, 2352, 0), (3940, 2364, 0), (3960, 2376, 0), (3980, 2376, 9), (4000, 2376, 18)]
    track.follow(Sample(4000, 2376, 18, 0, path))
    assert track.heading == (0, 1)
