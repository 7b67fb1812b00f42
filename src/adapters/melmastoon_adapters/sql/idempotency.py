from itertools import groupby

import attrs

from melmastoon_adapters.sql.database import Transaction
from melmastoon_adapters.sql.group_commit import GroupCommit
from melmastoon_adapters.sql.queries import Queries, millis
from melmastoon_core.clock import Clock
from melmastoon_core.inference.ports import Claim

SQL = Queries(__file__)


class SqlIdempotencyKeys:
    def __init__(self, commits: GroupCommit, clock: Clock) -> None:
        self._commits = commits
        self._clock = clock

    async def claim(self, claim: Claim) -> Claim:
        return await self._commits.submit(self._claim, claim)

    async def _claim(self, transaction: Transaction, claims: list[Claim]) -> list[Claim]:
        first = {_scope(claim): claim for claim in reversed(claims)}
        now = millis(self._clock.now())
        rows = sorted((*scope, c.body_digest, c.request_id, millis(c.running_until), now) for scope, c in first.items())
        transaction.insert(SQL.claim, rows)
        for (tenant_id, subject), own in groupby(rows, key=lambda row: row[:2]):
            keys = [row[2] for row in own]
            for key, digest, request_id in await transaction.fetch(
                SQL.standing, tenant=tenant_id, subject=subject, keys=keys
            ):
                scope = tenant_id, subject, key
                first[scope] = attrs.evolve(first[scope], body_digest=digest, request_id=request_id)
        return [first[_scope(claim)] for claim in claims]


def _scope(claim: Claim) -> tuple[str, str, str]:
    return claim.tenant_id, claim.subject, claim.key
