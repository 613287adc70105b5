import numpy as np

from foreslide.filters.trace import Trace

TRACE = Trace(
    "person",
    "file",
    np.array([0.0, 40, 100, 160, 5000, 5050]),
    np.array([[0.0, 0], [4, 0], [10, 0], [16, 8], [20, 8], [25, 8]]),
    np.array([0, 0, 1, 1, 0, 0], np.uint8),
)


def test_ticks_leave_out_long_gaps():
    assert TRACE.ticks().tolist() == [0, 100, 200, 5000, 5100]


def test_a_position_is_the_last_event_and_never_an_interpolation():
    assert TRACE.position_at(np.array([99.0, 100, 4999]))[:, 0].tolist() == [4, 10, 16]


def test_samples_carry_each_event_once_and_none_from_the_future():
    samples = list(TRACE.samples(TRACE.ticks()))
    assert [[t for t, _, _ in sample.path] for sample in samples] == [
        [0],
        [40, 100],
        [160],
        [5000],
        [5050],
    ]
    assert samples[2][:4] == (200, 16, 8, 1)


def test_only_ticks_after_movement_are_scored():
    assert TRACE.moved(np.array([0.0, 100, 200, 300])).tolist() == [False, True, True, False]
