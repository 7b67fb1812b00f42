import hashlib
from collections.abc import AsyncIterator, Sequence

from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.queries import Queries, millis, moment
from melmastoon_core.chat.values import DeadLetter
from melmastoon_core.clock import Clock
from melmastoon_core.json_values import storable

SQL = Queries(__file__)
_MAX_REASON_CHARS = 1000


class SqlDeadLetters:
    """Copies of the responses that were refused. The same bytes are kept once."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._last_time = 0

    async def keep(self, refused: Sequence[tuple[bytes, str]]) -> None:
        """Each is a body and the reason."""
        rows = []
        for body, reason in dict(refused).items():
            # No two share a time, so that a replay keeps the order of arrival.
            self._last_time = max(self._last_time + 1, millis(self._clock.now()))
            name = hashlib.sha256(body).hexdigest()[:16]
            rows.append((name, body, storable(reason[:_MAX_REASON_CHARS]), self._last_time))
        async with self._database.transaction() as transaction:
            transaction.insert(SQL.keep, rows)

    async def all(self) -> AsyncIterator[DeadLetter]:
        """Oldest first."""
        name, time = "", 0
        while rows := await self._database.fetch(SQL.oldest, after_time=time, after_id=name):
            for name, body, reason, time in rows:
                yield DeadLetter(id=name, body=body, reason=reason, created_at=moment(time))

    async def remove(self, letter_id: str) -> None:
        async with self._database.transaction() as transaction:
            transaction.add(SQL.remove, id=letter_id)
