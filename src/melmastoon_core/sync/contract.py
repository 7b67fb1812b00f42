"""What passes between an edge node and its cloud."""

import hashlib
import json
from collections.abc import Mapping
from typing import Self

import attrs

from melmastoon_core.errors import Conflict, Unavailable
from melmastoon_core.inference.requests import Result
from melmastoon_core.json_values import JsonObject
from melmastoon_core.reviews.review import Review

MAX_BATCH = 1000
"""Records, bundle items or request ids in one call."""


class CloudUnreachable(Unavailable):
    """The edge node cannot reach its cloud, or the cloud does not accept its token."""

    code = "MELMASTOON.SYNC.CLOUD_UNREACHABLE"


class ChainRefused(Conflict):
    """An edge node's records do not match their seals, or are not its tenant's."""

    code = "MELMASTOON.SYNC.CHAIN_REFUSED"


class BundleRefused(Conflict):
    """The cloud's bundle failed a check, so none of it was applied."""

    code = "MELMASTOON.SYNC.BUNDLE_REFUSED"


def checksum(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@attrs.frozen(kw_only=True)
class Forwarded:
    request_id: str
    subject: str
    capability_key: str
    inputs: JsonObject
    timeout_ms: int | None = None
    use_cache: bool = True
    ab_key: str | None = None
    stream: bool = False
    chat: bool = False
    for_customer: bool = False


@attrs.frozen(kw_only=True)
class Manifest:
    digest: str
    versions: dict[str, str] | None
    """Of each item, by name. None if the node has this very bundle."""

    @classmethod
    def of(cls, versions: Mapping[str, str]) -> Self:
        return cls(digest=checksum(versions), versions=dict(versions))


@attrs.frozen(kw_only=True)
class Item:
    name: str
    version: str
    body: str
    """JSON."""
    sha256: str

    @classmethod
    def of(cls, name: str, version: str, body: str) -> Self:
        return cls(name=name, version=version, body=body, sha256=checksum(name, version, body))


@attrs.frozen(kw_only=True)
class Items:
    items: tuple[Item, ...]


@attrs.frozen(kw_only=True)
class Sealed:
    record: str
    """The very text that was sealed."""
    seal: str


@attrs.frozen(kw_only=True)
class Batch:
    key: str
    """Seals this tenant's records on this node, and nothing else. The cloud keeps only its fingerprint."""
    writer: str
    after: int
    """The position in the chain that the first record follows."""
    records: tuple[Sealed, ...]


@attrs.frozen(kw_only=True)
class Positions:
    received: dict[str, int]
    """How much the cloud has of each chain, by writer."""


@attrs.frozen(kw_only=True)
class Handover:
    """A held draft, with its review, or a queued job, with its inputs."""

    request_id: str
    provenance_id: str
    subject: str
    inputs: JsonObject | None = None
    review: Review | None = None


@attrs.frozen(kw_only=True)
class Inquiry:
    waiting: tuple[str, ...] = ()
    """Requests whose end is the cloud's to decide."""
    withdrawn: tuple[str, ...] = ()
    """Requests that were forwarded, but ended at the node since no answer came."""


@attrs.frozen(kw_only=True)
class News:
    ended: tuple[Result, ...]
    unknown: tuple[str, ...]
