import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreslide.app.prediction.messages import MAX_TIME_MS, parse_reply, parse_request
from foreslide.app.prediction.session import Session
from foreslide.filters import Displacement, load_model
from tests.support.sockets import configure, sample


def parse(text):
    return parse_request(text, max_path_points=100)


def answer(session, *texts):
    session.observe(list(map(parse, texts)))
    return parse_reply(session.reply())


class TenRight:
    def __init__(self):
        self.seen = []

    def observe(self, sample):
        self.seen.append(sample.t)

    def predict(self, horizons_ms):
        return [Displacement(ms, 10.0, 0.0, 1.0) for ms in horizons_ms]


def test_bunched_samples_all_reach_the_predictor_and_the_last_is_answered():
    predictor = TenRight()
    session = Session(predictor, on_scored=print)
    assert answer(session, *(sample(t) for t in (0, 100, 200))).t == 200
    assert predictor.seen == [0, 100, 200]


def test_bunched_samples_give_the_same_forecast_as_single_ones():
    def view(x):
        return {"x": x, "y": 0, "zoom": 1, "width": 800, "height": 600}

    # A whole drag, which only the unanswered samples tell of.
    steps = [("hover", 0), ("canvas", 100), ("canvas", 300), ("hover", 300), ("hover", 300)]
    texts = [
        sample(100 * tick, 500 - x, 300, gesture=gesture, view=view(x))
        for tick, (gesture, x) in enumerate(steps)
    ]
    single, bunched, last = (Session(TenRight(), on_scored=lambda *_: None) for _ in range(3))
    replies = [answer(single, text) for text in texts]
    assert answer(bunched, *texts) == replies[-1] != answer(last, texts[-1])


def test_only_a_moving_cursor_is_scored_and_only_one_tick_later():
    scores = []
    session = Session(TenRight(), on_scored=lambda *errors: scores.append(errors))
    for t, x, y in [(0, 0, 0), (100, 5, 0), (204, 18, 4), (700, 90, 4), (800, 90, 4), (900, 9, 4)]:
        answer(session, sample(t, x, y))
    assert scores == [(3**2 + 4**2, 13**2 + 4**2), (10**2, 0)]


coordinate = st.floats(-1e7, 1e7) | st.floats(0, 1000)
time = st.floats(-MAX_TIME_MS, MAX_TIME_MS) | st.integers(0, 10).map(lambda tick: 100 * tick)
views = st.fixed_dictionaries(
    {
        "x": st.floats(-1e10, 1e10),
        "y": st.floats(-1e10, 1e10),
        "zoom": st.floats(1e-9, 1e6) | st.just(1),
        "width": st.floats(1, 1e6),
        "height": st.floats(1, 1e6),
        "rotation": st.floats(-1e6, 1e6),
    }
)
samples = st.builds(
    sample,
    time,
    coordinate,
    coordinate,
    buttons=st.integers(0, 255),
    path=st.lists(st.tuples(time, coordinate, coordinate), max_size=3),
    gesture=st.sampled_from([None, "hover", "canvas", "navigator", "touch"]),
    view=st.none() | views,
)
MODEL = load_model()


@settings(max_examples=60)
@given(st.lists(samples, min_size=2, max_size=8), st.floats(0, 2000, exclude_min=True))
def test_any_valid_samples_get_finite_predictions(texts, horizon):
    session = Session(MODEL.predictor("sir"), on_scored=lambda *errors: None)
    session.configure(parse(configure(horizons=[horizon], stroke=True)))
    for text in texts:
        # The reply's model refuses NaN and infinity, and the null that they would be written as.
        reply = answer(session, text)
        assert reply.t == json.loads(text)["t"]
        assert [step.ms for step in reply.horizons] == [horizon]
        assert (reply.view is None) == (json.loads(text)["view"] is None)


GOOD_PATH = [[4917, 600, 350], [4950, 620, 355], [4990, 640, 360]]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ([[t + 100, x, y] for t, x, y in GOOD_PATH], "later than"),
        (GOOD_PATH[::-1], "oldest first"),
        ([[x, y, t] for t, x, y in GOOD_PATH], "another order"),
        ([[t, y, x] for t, x, y in GOOD_PATH], "another order"),
        ([[t / 1000, x, y] for t, x, y in GOOD_PATH], "same clock"),
        ([[t, x + 900, y] for t, x, y in GOOD_PATH], "same coordinates"),
    ],
)
def test_a_path_that_cannot_be_right_is_ignored_with_a_warning(path, cause):
    def reply_to(path):
        session = Session(MODEL.predictor(), on_scored=lambda *_: None)
        answer(session, sample(4900, 640, 360))
        return answer(session, sample(5000, 640, 360, path=path)), session

    reply, session = reply_to(path)
    assert reply.horizons == reply_to(None)[0].horizons
    assert (reply.warning.code, cause in reply.warning.message) == ("path_ignored", True)
    assert answer(session, sample(5100, 640, 360)).warning is None


@pytest.mark.parametrize(
    "path",
    [
        GOOD_PATH,
        GOOD_PATH[:1],
        [[4700, 100, 90], *GOOD_PATH],
        [[4950, 620, 355], [4948, 622, 355], [4948, 623, 355], [5000.9, 640, 360]],
    ],
    ids=["usual", "ends early", "overlaps the last", "untidy clock"],
)
def test_the_paths_of_real_clients_are_used(path):
    session = Session(MODEL.predictor(), on_scored=lambda *_: None)
    reply = answer(session, sample(5000, 640, 360, path=path))
    assert (reply.warning, reply.horizons[0].dx > 0) == (None, True)
