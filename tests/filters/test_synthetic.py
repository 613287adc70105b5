import numpy as np

from foreslide.filters.synthetic import synthetic_traces


def test_traces_follow_the_seed_and_differ_between_people():
    first, second = synthetic_traces(2, 10, seed=5)
    assert np.array_equal(first.xy, synthetic_traces(1, 10, seed=5)[0].xy)
    assert not np.array_equal(first.xy[:50], second.xy[:50])
    assert not np.array_equal(first.xy[:50], synthetic_traces(1, 10, seed=6)[0].xy[:50])


def test_traces_look_like_mouse_use_and_say_that_they_are_not():
    (trace,) = synthetic_traces(1, 120)
    assert trace.person.startswith("synthetic")
    assert 15 <= np.median(np.diff(trace.t)) <= 18
    assert 0.4 < trace.moved(trace.ticks()).mean() < 0.9
    assert 0.15 < trace.buttons.mean() < 0.6
    assert np.all(np.abs(trace.xy - [960, 540]) < [1200, 800])
