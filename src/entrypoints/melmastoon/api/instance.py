import functools
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from melmastoon.api.anomaly_models import AnomalyModels
from melmastoon.api.area import LIBRARY, Area, host
from melmastoon.api.audit import Audit
from melmastoon.api.catalog import Catalog
from melmastoon.api.chat import Chat
from melmastoon.api.evals import Evals
from melmastoon.api.events import Events
from melmastoon.api.knowledge import Knowledge
from melmastoon.api.prompts import Prompts
from melmastoon.api.reviews import Reviews
from melmastoon.api.streaming import Stream
from melmastoon.api.sync import Sync
from melmastoon.api.tenants import Tenants
from melmastoon_core.catalog.list_capabilities import ListedCapability
from melmastoon_core.inference.provenance import Provenance
from melmastoon_core.inference.requests import InferenceRequest, Result
from melmastoon_core.json_values import JsonObject

if TYPE_CHECKING:
    from melmastoon.container import Container
    from melmastoon_adapters.privacy.redact import Redacted


class RequestOptions(TypedDict, total=False):
    timeout_ms: int | None
    use_cache: bool
    idempotency_key: str | None
    ab_key: str | None


class Melmastoon(Area):
    def __init__(self, container: "Container") -> None:
        super().__init__(container)
        self.audit = Audit(container)
        self.events = Events(container)
        self.tenants = Tenants(container)
        self.chat = Chat(container)
        self.knowledge = Knowledge(container)
        self.reviews = Reviews(container)
        self.prompts = Prompts(container)
        self.evals = Evals(container)
        self.catalog = Catalog(container)
        self.sync = Sync(container)
        self.anomaly_models = AnomalyModels(container)
        self._run_inference = container.run_inference()

    @classmethod
    @asynccontextmanager
    async def open(
        cls, *, overrides: Mapping[str, Any] | None = None, jobs: bool = True, **settings: Any
    ) -> AsyncIterator[Self]:
        """Reads only its arguments and `MELMASTOON_*`. `overrides` replaces parts of the container by name."""
        from melmastoon.container import opened
        from melmastoon.settings import Settings

        async with opened(Settings.read(os.environ, settings, unprefixed=False), overrides or {}, jobs=jobs) as parts:
            yield cls(parts)

    async def complete(
        self,
        capability: str,
        inputs: JsonObject,
        *,
        tenant: str,
        subject: str = LIBRARY,
        **options: Unpack[RequestOptions],
    ) -> Result:
        """Run a capability. The result is completed, held for review or queued; a failure raises MelmastoonError."""
        request = InferenceRequest(actor=host(tenant, subject), capability_key=capability, inputs=inputs, **options)
        return await self._run_inference(request)

    def stream(
        self,
        capability: str,
        inputs: JsonObject,
        *,
        tenant: str,
        subject: str = LIBRARY,
        **options: Unpack[RequestOptions],
    ) -> Stream:
        """As `complete`, with the capability's text field arriving in pieces. Use it in `async with`."""
        request = InferenceRequest(actor=host(tenant, subject), capability_key=capability, inputs=inputs, **options)
        return Stream(functools.partial(self._run_inference, request))

    async def result(self, request_id: str, *, tenant: str) -> Result:
        """As it stands now."""
        return await self.container.read_records().result(host(tenant), request_id)

    async def provenance(self, provenance_id: str, *, tenant: str) -> Provenance:
        return await self.container.read_records().provenance(host(tenant), provenance_id)

    async def redact(self, text: str) -> "Redacted":
        """The text with placeholders for its personal data, and where that stood. Nothing is stored."""
        return await self.container.redact()(host(LIBRARY), text)

    async def capabilities(self, *, tenant: str) -> list[ListedCapability]:
        return await self.container.list_capabilities()(host(tenant))
