from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path

from dependency_injector.containers import DeclarativeContainer
from dependency_injector.providers import Dependency, Singleton
from pydantic import SecretStr

from melmastoon.settings import Settings
from melmastoon_adapters import keys
from melmastoon_adapters.background import Background, every
from melmastoon_adapters.clock import SystemClock
from melmastoon_adapters.codec import Orjson
from melmastoon_adapters.sql.changes import POLL_S, SqlChanges
from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.events import SqlEvents
from melmastoon_adapters.sql.group_commit import GroupCommit
from melmastoon_adapters.sql.migrate import migrate
from melmastoon_adapters.sql.outbox import Outbox
from melmastoon_adapters.sql.sqlite import Sqlite
from melmastoon_adapters.sql.tenant_data import SqlTenantData
from melmastoon_adapters.telemetry.metrics import Metrics
from melmastoon_adapters.tokens import Tokens
from melmastoon_adapters.workers.pool import Workers
from melmastoon_core.clock import Clock
from melmastoon_core.errors import Misconfigured


def data_dir(settings: Settings) -> Path:
    folder = settings.data_dir.expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Misconfigured(f"MELMASTOON_DATA_DIR cannot be used: {error}") from error
    return folder


def _database(settings: Settings) -> Database:
    if settings.database_url is None:
        return Sqlite(data_dir(settings))
    from melmastoon_adapters.sql.postgres import Postgres

    return Postgres(settings.database_url.get_secret_value(), settings.database_schema, settings.database_pool_size)


def _secret(settings: Settings) -> str:
    return settings.secret_key.get_secret_value() if settings.secret_key else keys.generated_secret(data_dir(settings))


def _tokens(settings: Settings, secret: str, clock: Clock) -> Tokens:
    def or_derived(given: SecretStr | None, purpose: str) -> str:
        return given.get_secret_value() if given else keys.derived(secret, purpose)

    staff = or_derived(settings.jwt_staff_secret, "staff tokens")
    customer = or_derived(settings.jwt_customer_access_secret, "customer tokens")
    return Tokens(staff, customer, settings.jwt_customer_claim, clock)


class Base(DeclarativeContainer):
    settings = Dependency(Settings)
    resources: "Singleton[AsyncExitStack]" = Singleton(AsyncExitStack)
    """Whatever an adapter opens is closed through this, after the background jobs have stopped."""
    readiness: "Singleton[dict[str, Callable[[], Awaitable[bool]]]]" = Singleton(dict)
    """What `/readyz` asks, by name."""

    metrics = Singleton(Metrics)
    clock = Singleton(SystemClock)
    json = Singleton(Orjson)
    secret = Singleton(_secret, settings)
    digests = Singleton(keys.KeyedDigests, secret, "content")
    tokens = Singleton(_tokens, settings, secret, clock)
    workers = Singleton(Workers)

    database = Singleton(_database, settings)
    commits = Singleton(GroupCommit, database)
    changes = Singleton(SqlChanges, database)
    outbox = Singleton(Outbox, database, commits, clock)
    tenant_data = Singleton(SqlTenantData, database, changes)
    background = Singleton(Background, database)
    events = Singleton(SqlEvents, database, outbox, changes, background)


async def start(c: Base) -> None:
    database, resources = c.database(), c.resources()
    await database.open()
    resources.push_async_callback(database.close)
    resources.push_async_callback(c.commits().drain)
    resources.push_async_callback(c.workers().close)
    await migrate(database)
    c.events()  # It must know the subscriptions before the first write, and the poll tells it.
    await c.changes().poll()
    c.background().keep_running("changes", every(POLL_S, c.changes().poll))
    c.readiness()["database"] = database.is_ready
