"""What an edge node needs from the outside. Its stores are those of its own tenant."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

import attrs

from melmastoon_core.inference.models import TextSink
from melmastoon_core.inference.requests import Result
from melmastoon_core.sync.contract import Batch, Forwarded, Handover, Inquiry, Item, Manifest, News


@attrs.frozen
class Node:
    """Who its token says it is."""

    tenant_id: str
    name: str


class Cloud(Protocol):
    """Each call raises CloudUnreachable for a fault of the link, and otherwise the error that the cloud gave."""

    async def ping(self) -> None: ...

    async def forward(self, request: Forwarded, on_text: TextSink) -> Result: ...

    async def manifest(self, known_digest: str) -> Manifest: ...

    async def items(self, names: Sequence[str]) -> Sequence[Item]:
        """Those that exist, or as many of the first as fit in one answer."""

    async def positions(self, key: str, *, caught_up: bool) -> dict[str, int]:
        """`caught_up` tells the cloud that whatever comes later was made later."""

    async def push(self, batch: Batch) -> int:
        """How much of that chain the cloud has now."""

    async def inquire(self, inquiry: Inquiry) -> News: ...

    async def hand_over(self, handover: Handover) -> None: ...


class AppliedBundle(Protocol):
    async def versions(self) -> dict[str, str]: ...

    async def apply(self, base: dict[str, str], put: Sequence[Item], remove: Sequence[str]) -> bool:
        """All or nothing. False if `base` is no longer what is stored. Raises BundleRefused for an unusable item."""


@attrs.frozen(kw_only=True)
class Unsent:
    writer: str
    sent: int
    written: int


@attrs.frozen(kw_only=True)
class LastSync:
    succeeded_at: datetime | None = None
    error: str | None = None


class Progress(Protocol):
    async def note_received(self, positions: dict[str, int], *, others_have_none: bool = False) -> None: ...

    async def unsent(self) -> list[Unsent]:
        """The node's own chains of which the cloud lacks a part."""

    async def last_sync(self) -> LastSync: ...

    async def note_success(self, at: datetime) -> None: ...

    async def note_error(self, error: str) -> None: ...


@attrs.frozen(kw_only=True)
class Waiting:
    request_id: str
    capability_key: str
    is_draft: bool
    given_up: bool
    """It is the cloud's to end: it was forwarded, or is being handed over."""


class WaitingRequests(Protocol):
    async def all(self) -> list[Waiting]:
        """Those that are held or queued."""

    async def give_up(self, request_id: str) -> bool:
        """Take it out of the node's inbox or queue, keeping what the cloud needs. False if it has just ended."""

    async def take_back(self, request_id: str) -> None: ...

    async def handover(self, request_id: str) -> Handover | None:
        """None for one that was forwarded."""

    async def settle(self, result: Result) -> bool:
        """End it as the cloud did. False if it has ended already."""

    async def note_unanswered(self, request_id: str) -> None: ...

    async def withdrawn(self, limit: int) -> list[str]:
        """The unanswered that have since ended at the node."""

    async def forget_withdrawn(self, request_ids: Sequence[str]) -> None: ...

    async def free_key(self, subject: str, idempotency_key: str, request_id: str) -> None: ...
