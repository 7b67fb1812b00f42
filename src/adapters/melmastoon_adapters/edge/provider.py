"""The provider `edge`: a language model on this machine, in a worker process."""

import asyncio
import secrets
import tempfile
from pathlib import Path

from melmastoon_adapters.background import cancel
from melmastoon_adapters.local.model_store import ModelMissing, local_model
from melmastoon_adapters.workers.pool import Pool
from melmastoon_core.inference.models import AttemptFailed, Failure, Model, ModelRequest, Reply, TextSink

GENERATE = "melmastoon_adapters.edge.generation:generate"


class EdgeProvider:
    """A cancelled call is asked to stop, so that the model stays loaded. Only a worker that does not is killed."""

    function = GENERATE
    stuck_after_s = 90.0
    """With no sign of life for so long, which must cover the loading of the model."""
    stop_within_s = 10.0

    def __init__(self, pool: Pool, choice: str | None, models_dir: Path | None, model_type: str | None) -> None:
        self._pool = pool
        self._choice = choice
        self._models_dir = models_dir
        self._model_type = model_type
        self._stopping: set[asyncio.Task[None]] = set()
        self._calls = 0
        self._alive_at = 0.0

    async def generate(self, model: Model, request: ModelRequest, on_text: TextSink | None = None) -> Reply:
        try:
            path = local_model("edge", self._choice, self._models_dir)
        except ModelMissing as error:
            raise AttemptFailed(Failure.UNAVAILABLE, error.detail) from None
        if request.tools or any(message.media for message in request.messages):
            raise AttemptFailed(Failure.BAD_REQUEST, "The edge model takes text alone: no tools, images or audio.")
        now = asyncio.get_running_loop().time
        stop_flag = Path(tempfile.gettempdir()) / f"melmastoon-stop-{secrets.token_hex(12)}"
        wanted = True

        def on_piece(text: str) -> None:
            self._alive_at = now()
            if text and on_text is not None and wanted:
                on_text(text)

        if not self._calls:
            self._alive_at = now()
        self._calls += 1
        call = asyncio.create_task(
            self._pool.call(self.function, path, self._model_type, request, stop_flag, on_item=on_piece)
        )
        try:
            # Calls that wait their turn see the signs of life of the one that runs.
            while not (await asyncio.wait([call], timeout=self._alive_at + self.stuck_after_s - now()))[0]:
                if now() >= self._alive_at + self.stuck_after_s:
                    self._alive_at = now()
                    await cancel(call)
                    raise AttemptFailed(Failure.CRASHED, "The edge model was stuck, and is being restarted.")
        except asyncio.CancelledError:
            wanted = False
            stop_flag.touch()
            stopping = asyncio.create_task(self._stop(call, stop_flag))
            self._stopping.add(stopping)
            stopping.add_done_callback(self._stopping.discard)
            raise
        finally:
            self._calls -= 1
        reply: Reply = call.result()
        return reply

    async def close(self) -> None:
        await asyncio.sleep(0)  # A task that is cancelled before its first step would not clean up.
        await cancel(*self._stopping)

    async def _stop(self, call: "asyncio.Task[Reply]", stop_flag: Path) -> None:
        try:
            await asyncio.wait([call], timeout=self.stop_within_s)
        finally:
            await cancel(call)
            stop_flag.unlink(missing_ok=True)
