"""The model that the service runs: warmed up once, and the source of every session."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future

from ...filters import Model
from ..traces.recording import Recorder
from .messages import ConfigureMessage, SampleMessage
from .session import Session


class Predictions:
    def __init__(
        self,
        model: Model,
        name: str,
        on_scored: Callable[[float, float], None],
        recorder: Recorder | None,
    ) -> None:
        self.warm = asyncio.Event()
        self._model = model
        self._name = name
        self._on_scored = on_scored
        self._recorder = recorder

    def session(self) -> Session:
        return Session(
            self._model.predictor(self._name),
            on_scored=self._on_scored,
            recording=self._recorder.session() if self._recorder else None,
        )

    async def warm_up(self) -> None:
        """Compile the kernel, or load it from Numba's cache, while pages and tiles are served."""
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()

        def work() -> None:
            try:
                self._rehearse()
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)

        # An executor's thread would hold up Ctrl+C until the compiler had finished.
        threading.Thread(target=work, name="warm-up", daemon=True).start()
        await asyncio.wrap_future(done)
        self.warm.set()

    def _rehearse(self) -> None:
        session = Session(self._model.predictor(self._name), on_scored=lambda *errors: None)
        session.configure(ConfigureMessage(type="configure", stroke=True))
        for tick in range(8):
            t, x = 100.0 * tick, 10.0 * tick**2
            path = [(t - 50, x - 5, 0.0), (t, x, 0.0)] if tick % 2 else None
            session.observe([SampleMessage(type="sample", t=t, x=x, y=0, buttons=1, path=path)])
            session.reply()
