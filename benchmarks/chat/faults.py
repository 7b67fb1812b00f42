"""10,000 messages across two instances, while each gateway, RabbitMQ, PostgreSQL and Redis is killed in turn."""

import asyncio
import tempfile
from pathlib import Path

from rig import servers

from tests.support.chat_faults import run_faults

with (
    tempfile.TemporaryDirectory(prefix="melmastoon-faults-") as folder,
    servers.Postgres() as postgres,
    servers.Redis() as redis,
    servers.RabbitMq() as rabbitmq,
):
    counts = asyncio.run(run_faults(Path(folder), postgres, redis, rabbitmq, customers=40, each=250, say=print))
print(*(f"{name}: {count:,}" for name, count in counts.items()), sep="\n")
print("No question or answer was lost, stored twice, pushed twice or out of order.")
