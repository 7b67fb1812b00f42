import asyncio
import contextlib

import typer

from melmastoon.cli.running import blocking, instance

app = typer.Typer()
_DRAIN_S = 25


@app.command()
@blocking
async def agent() -> None:
    """Answer the RabbitMQ request queue with the built-in agent. Give it the gateway's settings."""
    from melmastoon.http.server import until_stopped
    from melmastoon.logs import log_to_stderr
    from melmastoon.wiring.chat import start_worker

    async with instance(jobs=True) as ai:
        log_to_stderr(ai.container.settings().log_level)
        worker = await start_worker(ai.container)
        print(f"The agent is ready at the queue {ai.container.settings().rabbitmq_request_queue}", flush=True)
        await until_stopped()
        # What is still unanswered after that goes back to the queue.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(worker.drain(), _DRAIN_S)
