"""Loads the model and the recorder in a process that predicts, and compiles the predictor."""

import asyncio
import logging
import threading
from contextlib import ExitStack, closing
from pathlib import Path

from ...filters.model import load_model, model_name
from ..prediction.served_model import Predictions
from ..prediction.session import Session
from ..traces.recording import Recorder
from .metrics import Metrics
from .processes.roster import Row, stored
from .settings import Settings

_POLL_S = 0.05

logger = logging.getLogger(__name__)


class PredictionService:
    """It prepares on a thread, since a mounted app gets no lifespan event to start a task in."""

    def __init__(self, settings: Settings, metrics: Metrics, resources: ExitStack) -> None:
        self.is_compiled = False
        self.failure: str | None = None
        self._recorder = None
        if settings.record:
            recorder = resources.enter_context(closing(_open_recorder(settings.record)))
            metrics.watch_unrecorded(lambda: recorder.dropped)
            self._recorder = recorder
        model = load_model(settings.model)
        self._model_name, self._model_version = model_name(settings.model), model.fingerprint
        metrics.model.labels(self._model_name, self._model_version).set(1)
        self._predictions = Predictions(model, settings.predictor, metrics.score, self._recorder)
        # A daemon, so that Ctrl+C need not wait for the compiler.
        threading.Thread(target=self._prepare, name="warm-up", daemon=True).start()

    async def session(self) -> Session:
        while not self._predictions.warm.is_set():
            await asyncio.sleep(_POLL_S)
        return self._predictions.session()

    def report(self, row: Row) -> None:
        is_compiled = self.is_compiled  # Read first, so that what follows is no older.
        row.predictor = stored(self._predictions.in_use)
        row.model_name = stored(self._model_name)
        row.model_version = stored(self._model_version)
        if self._recorder:
            row.recording_problem = stored(self._recorder.problem or "")
            row.recording_tried_at = self._recorder.tried_at
        row.answering = self._predictions.warm.is_set()
        row.compiled = is_compiled

    def _prepare(self) -> None:
        try:
            self._predictions.prepare()
            self.is_compiled = True
        except Exception as error:
            logger.exception("the predictor failed to start")
            self.failure = str(error) or type(error).__name__


def _open_recorder(folder: Path) -> Recorder:
    try:
        return Recorder(folder)
    except OSError as error:
        raise OSError(f"--record: cannot write in {folder}: {error.strerror}") from error
