import functools
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from melmastoon.api.area import LIBRARY, Area
from melmastoon_core.inference.models import Provider, TextSink
from melmastoon_core.inference.provenance import Provenance
from melmastoon_core.inference.requests import InferenceRequest, Result
from melmastoon_core.json_values import JsonObject

if TYPE_CHECKING:
    import asyncpg
    import httpx
    from aiohttp import web

    from melmastoon.api.streaming import Stream
    from melmastoon.container import Container
    from melmastoon.remote.client import CustomerToken, StaffToken
    from melmastoon.sockets.gateway import Gateway
    from melmastoon_adapters.privacy.redact import Redacted
    from melmastoon_core.catalog.list_capabilities import ListedCapability


class RequestOptions(TypedDict, total=False):
    timeout_ms: int | None
    use_cache: bool
    idempotency_key: str | None
    ab_key: str | None


class Inference(Area):
    async def complete(
        self,
        capability: str,
        inputs: JsonObject,
        *,
        tenant: str,
        subject: str = LIBRARY,
        on_text: TextSink | None = None,
        **options: Unpack[RequestOptions],
    ) -> Result:
        """Run a capability. The result is completed, held for review or queued; a failure raises MelmastoonError."""
        if unknown := options.keys() - RequestOptions.__optional_keys__:
            # The request's other fields, such as its purpose, are not a caller's to set.
            raise TypeError(f"complete() got an unexpected keyword argument {unknown.pop()!r}")
        actor = self._actor(tenant, subject)
        request = InferenceRequest(actor=actor, capability_key=capability, inputs=inputs, **options)
        return await self.container.run_inference()(request, on_text)

    def stream(
        self,
        capability: str,
        inputs: JsonObject,
        *,
        tenant: str,
        subject: str = LIBRARY,
        **options: Unpack[RequestOptions],
    ) -> "Stream":
        """As `complete`, with the capability's text field arriving in pieces. Use it in `async with`."""
        from melmastoon.api.streaming import Stream

        complete = functools.partial(self.complete, capability, inputs, tenant=tenant, subject=subject, **options)
        return Stream(lambda on_text: complete(on_text=on_text))

    async def result(self, request_id: str, *, tenant: str) -> Result:
        """A request as it stands now."""
        return await self.container.read_records().result(self._actor(tenant), request_id)

    async def provenance(self, provenance_id: str, *, tenant: str) -> Provenance:
        """A stored provenance record."""
        return await self.container.read_records().provenance(self._actor(tenant), provenance_id)

    async def redact(self, text: str, *, tenant: str | None = None) -> "Redacted":
        """The text with placeholders for its personal data, and where that stood. Nothing is stored."""
        return await self.container.redact()(self._anyone() if tenant is None else self._actor(tenant), text)

    async def capabilities(self, *, tenant: str) -> "list[ListedCapability]":
        """What this tenant can run."""
        return await self.container.list_capabilities()(self._actor(tenant))


class Melmastoon(Inference):
    """Get one from `open`, to run it in this process, or from `connect`, to use a server."""

    def __init__(self, container: "Container") -> None:
        # Imported here, so that a host pays for them when it opens an instance and not when it imports us.
        from melmastoon.api import (
            anomaly_models,
            audit,
            catalog,
            chat,
            evals,
            events,
            knowledge,
            prompts,
            reviews,
            sync,
            tenants,
            tokens,
            upkeep,
        )

        super().__init__(container)
        self.anomaly_models = anomaly_models.AnomalyModels(container)
        self.audit = audit.Audit(container)
        self.catalog = catalog.Catalog(container)
        self.chat = chat.Chat(container)
        self.evals = evals.Evals(container)
        self.events = events.Events(container)
        self.knowledge = knowledge.Knowledge(container)
        self.prompts = prompts.Prompts(container)
        self.reviews = reviews.Reviews(container)
        self.sync = sync.Sync(container)
        self.tenants = tenants.Tenants(container)
        self.tokens = tokens.Tokens(container)
        self.upkeep = upkeep.Upkeep(container)

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        *,
        pool: "asyncpg.Pool[Any] | None" = None,
        providers: Mapping[str, Provider] | None = None,
        local_providers: Mapping[str, Provider] | None = None,
        capability_folders: Sequence[str | os.PathLike[str]] | None = None,
        overrides: Mapping[str, Any] | None = None,
        jobs: bool = True,
        **settings: Any,
    ) -> AsyncIterator[Self]:
        """Run an instance in this process. It reads only its arguments and `MELMASTOON_*`.

        Args:
            pool: Your own, in place of `database_url`. It stays open.
            providers: Your own, by the name that goes before a model's slash. Personal data is masked for them.
            local_providers: The same, for models on your own machines: free, not masked, and never forbidden.
            capability_folders: Each is a capability's folder, or a folder of such folders.
            overrides: Your own adapters, by their names in the container, such as `clock` or `cache`.
            jobs: Whether this process takes its turn at the deployment's background jobs.
            settings: Any setting, by its name in lower case and without the prefix.
        """
        from melmastoon.container import opened
        from melmastoon.settings import Settings
        from melmastoon.wiring.host import host_parts

        if capability_folders is not None:
            settings["capability_folders"] = capability_folders
        chosen = Settings.read(os.environ, settings, unprefixed=False)
        parts = {**host_parts(chosen, pool, providers, local_providers), **(overrides or {})}
        async with opened(chosen, parts, jobs=jobs) as container:
            yield cls(container)

    @classmethod
    @asynccontextmanager
    async def connect(
        cls,
        url: str,
        *,
        token: "StaffToken | None" = None,
        customer_token: "CustomerToken | None" = None,
        http: "httpx.AsyncClient | None" = None,
    ) -> AsyncIterator[Self]:
        """Use a server, with the same methods, results and errors.

        Args:
            url: The server's, such as `https://ai.example.com`.
            token: A staff token, or a function of the tenant and the subject that gives one. It may be async.
            customer_token: For chat: a customer's token, or a function of the customer's id that gives one.
            http: Your own client, for a proxy or a private certificate authority. It stays open.
        """
        from melmastoon.remote.client import connected

        async with connected(cls, url, token, customer_token, http) as remote:
            yield remote

    async def mount(self, app: "web.Application", *, console: bool = True, probes: bool = False) -> "Gateway":
        """Serve our routes and sockets from your application. Call it before it starts, or in its `cleanup_ctx`.

        `probes` adds `/healthz`, `/readyz` and `/metrics`. The gateway's `on` adds a socket event of your own.
        """
        from melmastoon.http.mounting import mount

        return await mount(app, self.container, console=console, probes=probes)
