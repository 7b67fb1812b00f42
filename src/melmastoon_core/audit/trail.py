"""The log as it is stored, chain by chain."""

from datetime import datetime
from typing import Protocol

import attrs

from melmastoon_core.inference.provenance import Provenance, Purpose, Status


@attrs.frozen(kw_only=True)
class ChainEnd:
    tenant_id: str
    writer: str
    seq: int
    seal: str


@attrs.frozen(kw_only=True)
class Link:
    id: str
    seq: int
    record: bytes
    seal: str
    filed_rightly: bool
    """The columns by which the record is found say what the record says."""


@attrs.frozen(kw_only=True)
class RecordFilter:
    capability_key: str | None = None
    status: Status | None = None
    purpose: Purpose | None = None
    model: str | None = None
    """`provider/model-id`"""
    since: datetime | None = None
    until: datetime | None = None


class AuditTrail(Protocol):
    async def chains(self, tenant_id: str | None) -> list[tuple[str, str]]:
        """Each tenant and writer that has a record or a head. None is every tenant."""

    async def head(self, tenant_id: str, writer: str) -> ChainEnd | None: ...

    async def links(self, tenant_id: str, writer: str, after: int, limit: int) -> list[Link]:
        """In the order of `seq`."""

    async def records(self, tenant_id: str, wanted: RecordFilter, before: str | None, limit: int) -> list[Provenance]:
        """Newest first, from just before the record with the id `before`."""
