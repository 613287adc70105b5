"""One client's session: messages in, predictions out. It knows no socket and no wall clock."""

from collections.abc import Callable, Sequence

from ..filters.predictor import (
    DEFAULT_HORIZONS_MS,
    TICK_MS,
    Displacement,
    Predictor,
    Sample,
    StrokePredictor,
)
from ..filters.view_forecast import ViewForecaster
from .protocol import ConfigureMessage, Horizon, PredictionMessage, SampleMessage, Stroke
from .traces.recording import SessionRecording
from .view_messages import ViewForecast, forecast_view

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
        self._moving = False
        self._unscored: Displacement | None = None

    def configure(self, message: ConfigureMessage) -> None:
        if message.horizons is not None:
            self._horizons_ms = tuple(map(_whole, message.horizons))
        if message.stroke is not None and isinstance(self._predictor, StrokePredictor):
            self._strokes = self._predictor if message.stroke else None
        if self._recording:
            self._recording.label(person=message.person, tag=message.tag)

    def answer(self, messages: Sequence[SampleMessage]) -> PredictionMessage:
        """Take in consecutive samples, and predict from the last."""
        for message in messages:
            view = self._forecast_view(self._observe(message), message)
        displacements = self._predictor.predict(self._horizons_ms)
        # As in the evaluation, only ticks at which the cursor moved are scored.
        if self._moving:
            self._unscored = next((step for step in displacements if step.ms == TICK_MS), None)
        stroke = self._strokes.stroke() if self._strokes else None
        return PredictionMessage(
            type="prediction",
            t=_whole(message.t),
            horizons=[
                Horizon(ms=ms, dx=round(dx, 3), dy=round(dy, 3), r90=round(r90, 3))
                for ms, (_, dx, dy, r90) in zip(self._horizons_ms, displacements, strict=True)
            ],
            stroke=Stroke(**stroke._asdict()) if stroke else None,
            view=view,
        )

    def _observe(self, message: SampleMessage) -> Sample:
        sample = Sample(message.t, message.x, message.y, message.buttons or 0, message.path or ())
        if self._recording:
            view = message.view.model_dump() if message.view else None
            self._recording.add(sample, message.gesture, view)
        self._score(sample)
        self._predictor.observe(sample)
        return sample

    def _forecast_view(self, sample: Sample, message: SampleMessage) -> ViewForecast | None:
        if message.view is None:
            return None
        self._forecaster = self._forecaster or ViewForecaster(self._predictor)
        return forecast_view(self._forecaster, sample, message.gesture, message.view)

    def _score(self, sample: Sample) -> None:
        if previous := self._latest:
            dx, dy = sample.x - previous.x, sample.y - previous.y
            self._moving = bool(dx or dy)
            if self._unscored and abs(sample.t - previous.t - TICK_MS) <= _SCORING_SLACK_MS:
                miss_x, miss_y = self._unscored.dx - dx, self._unscored.dy - dy
                self._on_scored(miss_x * miss_x + miss_y * miss_y, dx * dx + dy * dy)
        self._latest, self._unscored = sample, None


def _whole(number: float) -> int | float:
    """Give 1200 back as 1200, since some clients cannot read 1200.0 into an integer."""
    return int(number) if number.is_integer() else number
