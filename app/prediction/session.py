"""One client's session: messages in, predictions out. It knows no socket and no wall clock."""

from collections.abc import Callable, Sequence

from pydantic_core import to_json

from ...filters.cursor.predictor import (
    DEFAULT_HORIZONS_MS,
    TICK_MS,
    Displacement,
    Predictor,
    Sample,
    StrokePredictor,
)
from ...filters.view.forecast import ViewForecaster
from ..traces.recording import SessionRecording
from .messages import ConfigureMessage, SampleMessage
from .view_messages import Forecast, forecast_view

# A prediction for one tick ahead is scored against a sample that comes this near its time.
_SCORING_SLACK_MS = 15.0


class Session:
    """Follows one cursor.

    `on_scored` hears the squared errors of the predictor and of staying still, one tick ahead.
    """

    def __init__(
        self,
        predictor: Predictor,
        *,
        on_scored: Callable[[float, float], None],
        recording: SessionRecording | None = None,
    ) -> None:
        self._predictor = predictor
        self._on_scored = on_scored
        self._recording = recording
        self._forecaster: ViewForecaster | None = None
        self._horizons_ms: Sequence[float] = DEFAULT_HORIZONS_MS
        self._strokes: StrokePredictor | None = None
        self._latest: Sample | None = None
        self._unforecast: SampleMessage | None = None
        self._moving = False
        self._unscored: Displacement | None = None

    def configure(self, message: ConfigureMessage) -> None:
        if message.horizons is not None:
            self._horizons_ms = tuple(map(_whole, message.horizons))
        if message.stroke is not None and isinstance(self._predictor, StrokePredictor):
            self._strokes = self._predictor if message.stroke else None
        if self._recording:
            self._recording.label(person=message.person, tag=message.tag)

    def record(self, message: SampleMessage) -> None:
        """Keep a sample if recording is on, even one that is then shed unanswered."""
        if self._recording:
            view = message.view.model_dump() if message.view else None
            self._recording.add(_sample(message), message.gesture, view)

    def observe(self, messages: Sequence[SampleMessage]) -> None:
        """Take in consecutive samples."""
        for message in messages:
            self._forecast_view()  # The forecaster learns from unanswered samples too.
            sample = _sample(message)
            self._score(sample)
            self._predictor.observe(sample)
            self._unforecast = message

    def reply(self) -> str:
        """Give the `PredictionMessage` for the last sample, as JSON."""
        assert self._latest
        view = self._forecast_view()
        displacements = self._predictor.predict(self._horizons_ms)
        # As in the evaluation, only ticks at which the cursor moved are scored.
        if self._moving and TICK_MS in self._horizons_ms:
            self._unscored = displacements[self._horizons_ms.index(TICK_MS)]
        # Building the reply from its pydantic models would cost half as much as the filter does.
        reply: dict[str, object] = {
            "type": "prediction",
            "t": _whole(self._latest.t),
            "horizons": [
                {"ms": ms, "dx": _rounded(dx), "dy": _rounded(dy), "r90": _rounded(r90)}
                for ms, (_, dx, dy, r90) in zip(self._horizons_ms, displacements, strict=True)
            ],
        }
        if self._strokes and (stroke := self._strokes.stroke()):
            reply["stroke"] = stroke._asdict()
        if view is not None:
            reply["view"] = view
        return to_json(reply).decode()

    def _forecast_view(self) -> Forecast | None:
        message, self._unforecast = self._unforecast, None
        if not (message and message.view and self._latest):
            return None
        self._forecaster = self._forecaster or ViewForecaster(self._predictor)
        return forecast_view(self._forecaster, self._latest, message.gesture, message.view)

    def _score(self, sample: Sample) -> None:
        if previous := self._latest:
            dx, dy = sample.x - previous.x, sample.y - previous.y
            self._moving = bool(dx or dy)
            if self._unscored and abs(sample.t - previous.t - TICK_MS) <= _SCORING_SLACK_MS:
                miss_x, miss_y = self._unscored.dx - dx, self._unscored.dy - dy
                self._on_scored(miss_x * miss_x + miss_y * miss_y, dx * dx + dy * dy)
        self._latest, self._unscored = sample, None


def _sample(message: SampleMessage) -> Sample:
    return Sample(message.t, message.x, message.y, message.buttons or 0, message.path or ())


def _rounded(pixels: float) -> float:
    return round(pixels * 1000) / 1000  # Faster than round(pixels, 3).


def _whole(number: float) -> int | float:
    """Give 1200 back as 1200, since some clients cannot read 1200.0 into an integer."""
    return int(number) if number.is_integer() else number
