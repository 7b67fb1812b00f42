"""Tracing wraps parts of the container, so that an instance without it pays nothing."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from dependency_injector.providers import Object, Singleton

from melmastoon.wiring.chat import Chat

if TYPE_CHECKING:
    from opentelemetry.trace import TracerProvider

    from melmastoon_adapters.telemetry.spans import Spans


class Tracing(Chat):
    tracer_provider: "Object[TracerProvider | None]" = Object(None)
    """A host's provider that is not the global one. Giving it turns tracing on."""
    spans: "Object[Spans | None]" = Object(None)


async def start(c: Tracing) -> None:
    """It changes how other parts are built, so it runs before any of them is."""
    settings, provider = c.settings(), c.tracer_provider()
    if not (settings.tracing or settings.otlp_url or provider):
        return
    from melmastoon_adapters.telemetry import traced
    from melmastoon_adapters.telemetry.export import exporting_to
    from melmastoon_adapters.telemetry.spans import Spans

    if provider is None and settings.otlp_url:
        authorization = settings.otlp_authorization.get_secret_value() if settings.otlp_authorization else None
        provider = own = exporting_to(str(settings.otlp_url), authorization, settings.trace_share)
        c.resources().push_async_callback(asyncio.to_thread, own.shutdown)
    spans = Spans(provider)
    c.spans.override(Object(spans))
    c.transport.set_provides(traced.TracedTransport)

    def wrap(part: Singleton[Any], wrapper: Callable[[Any, Spans], Any]) -> None:
        make: Any = part.provides
        part.set_provides(lambda *arguments, **options: wrapper(make(*arguments, **options), spans))

    wrap(c.run_inference, traced.TracedInference)
    wrap(c.complete_chat, traced.TracedInference)
    wrap(c.retrieve, traced.TracedRetrieval)
    wrap(c.models, traced.TracedModels)
    wrap(c.send_message, traced.TracedSending)
    wrap(c.builtin_agent, traced.TracedAgent)
    wrap(c.handle_agent_response, traced.TracedResponses)
