from datetime import datetime

from melmastoon_adapters.sql.database import Database, Row
from melmastoon_adapters.sql.queries import Queries, millis, moment
from melmastoon_core.access import Role
from melmastoon_core.clock import Clock
from melmastoon_core.staff.ports import Member, PassKind

SQL = Queries(__file__)


class SqlStaff:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def members(self, tenant_id: str) -> list[Member]:
        rows = await self._database.fetch(SQL.members, tenant=tenant_id)
        return sorted(map(_member, rows), key=lambda member: member.subject.casefold())

    async def put(self, member: Member, link_digest: str, expires_at: datetime) -> None:
        who = {"tenant": member.tenant_id, "subject": member.subject}
        async with self._database.transaction() as transaction:
            transaction.add(SQL.put, **who, roles=" ".join(sorted(member.roles)), by=member.invited_by)
            transaction.add(SQL.drop_old_passes, **who, now=self._now())
            transaction.add(SQL.add_pass, **who, digest=link_digest, kind=PassKind.LINK, expires=millis(expires_at))

    async def remove(self, tenant_id: str, subject: str) -> None:
        async with self._database.transaction() as transaction:
            transaction.add(SQL.remove, tenant=tenant_id, subject=subject)

    async def exchange(self, link_digest: str, session_digest: str, expires_at: datetime) -> bool:
        async with self._database.transaction() as transaction:
            used = await transaction.fetch(SQL.use_link, digest=link_digest, now=self._now())
            for tenant_id, subject in used:
                who, expires = {"tenant": tenant_id, "subject": subject}, millis(expires_at)
                transaction.add(SQL.add_pass, **who, digest=session_digest, kind=PassKind.SESSION, expires=expires)
                transaction.add(SQL.signed_in, **who, now=self._now())
        return bool(used)

    async def holder(self, kind: PassKind, digest: str) -> Member | None:
        row = await self._database.fetch_one(SQL.holder, digest=digest, kind=kind, now=self._now())
        return _member(row) if row else None

    async def end(self, digest: str) -> None:
        async with self._database.transaction() as transaction:
            transaction.add(SQL.end, digest=digest)

    def _now(self) -> int:
        return millis(self._clock.now())


def _member(row: Row) -> Member:
    return Member(
        tenant_id=row["tenant_id"],
        subject=row["subject"],
        roles=frozenset(map(Role, row["roles"].split())),
        invited_by=row["invited_by"],
        signed_in_at=row["signed_in_at"] and moment(row["signed_in_at"]),
    )
