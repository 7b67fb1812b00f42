"""Use cases and ports with a span around them. With tracing off, none of this is imported."""

import asyncio
from collections.abc import Awaitable, Sequence
from typing import Any

import attrs
from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind
from yarl import URL

from melmastoon_adapters.providers.connections import Feed, Response
from melmastoon_adapters.providers.transport import Headers, Transport
from melmastoon_adapters.telemetry.spans import Spans, continuing, failed, headers_of, known, traceparent_of
from melmastoon_core.chat.errors import BadResponse
from melmastoon_core.chat.values import AgentRequest, AgentResponse, Question, Thread
from melmastoon_core.inference.models import AttemptFailed, Model, ModelKind, ModelRequest, Provider, Reply, TextSink
from melmastoon_core.inference.requests import InferenceRequest, Result
from melmastoon_core.knowledge.values import Passage

_PROVIDER_NAMES = {"gemini": "gcp.gemini", "vertex": "gcp.vertex_ai"}
_MAX_NAME_CHARS = 200


class _Around:
    """Whatever a subclass does not trace goes straight through."""

    def __init__(self, inner: Any, spans: Spans) -> None:
        self._inner = inner
        self._spans = spans

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


class TracedInference(_Around):
    async def __call__(self, request: InferenceRequest, *arguments: Any, **options: Any) -> Result:
        key = str(request.capability_key)[:_MAX_NAME_CHARS]
        attributes = {
            "melmastoon.tenant.id": request.actor.tenant_id,
            "melmastoon.capability": key,
            "melmastoon.purpose": request.purpose.value,
        }
        with self._spans.current(f"run {key}", SpanKind.INTERNAL, attributes) as span:
            result: Result = await self._inner(request, *arguments, **options)
            record = result.provenance
            ended = {
                "melmastoon.request.id": result.request_id,
                "melmastoon.provenance.id": record.id,
                "melmastoon.status": result.status.value,
                "melmastoon.prompt_version.id": record.prompt_version_id,
                "melmastoon.model": record.model and f"{record.provider}/{record.model}",
                "melmastoon.cache_hit": record.cache_hit,
                "melmastoon.fallback": record.fallback,
                "melmastoon.cost_usd": record.cost_usd,
            }
            span.set_attributes(known(ended))
            return result


class TracedRetrieval(_Around):
    async def __call__(self, *arguments: Any, **options: Any) -> Sequence[Passage]:
        with self._spans.current("retrieval", SpanKind.INTERNAL, {"gen_ai.operation.name": "retrieval"}) as span:
            passages: Sequence[Passage] = await self._inner(*arguments, **options)
            span.set_attribute("melmastoon.passages", len(passages))
            return passages


class TracedModels(_Around):
    def provider(self, model: Model) -> Provider:
        return _TracedProvider(self._inner.provider(model), self._spans)


class _TracedProvider(_Around):
    async def generate(self, model: Model, request: ModelRequest, on_text: TextSink | None = None) -> Reply:
        operation = "chat" if model.kind is ModelKind.LANGUAGE else model.kind.value
        attributes = {
            "gen_ai.operation.name": operation,
            "gen_ai.provider.name": _PROVIDER_NAMES.get(model.provider, model.provider),
            "gen_ai.request.model": model.id,
            "gen_ai.request.max_tokens": request.max_output_tokens,
            "gen_ai.request.temperature": (request.sampling or {}).get("temperature"),
            "gen_ai.output.type": "json" if request.output_format else "text",
        }
        with self._spans.current(f"{operation} {model.id}", SpanKind.CLIENT, attributes) as span:
            try:
                reply: Reply = await self._inner.generate(model, request, on_text)
            except AttemptFailed as error:
                if error.partial is not None:
                    _describe(span, error.partial)
                raise
            _describe(span, reply)
            return reply


def _describe(span: Span, reply: Reply) -> None:
    span.set_attributes(known({"gen_ai.response.model": reply.served_by}))
    if usage := reply.usage:
        span.set_attribute("gen_ai.usage.input_tokens", usage.tokens_in)
        span.set_attribute("gen_ai.usage.output_tokens", usage.output_tokens)


class TracedTransport(Transport):
    async def _send(self, url: URL, headers: Headers, body: bytes | None, feed: Feed | None) -> Response:
        return await super()._send(url, {**headers, **headers_of(trace.get_current_span())}, body, feed)


class TracedSending(_Around):
    async def __call__(self, thread: Thread, question: Question) -> int:
        return await (await self.begin(thread, question))

    async def begin(self, thread: Thread, question: Question) -> Awaitable[int]:
        """The span ends with the commit, and the stored message carries it on."""
        attributes = {"melmastoon.tenant.id": thread.tenant_id, "gen_ai.conversation.id": thread.id}
        span = self._spans.start("sendMessage", SpanKind.PRODUCER, attributes)
        try:
            begun = await self._inner.begin(thread, attrs.evolve(question, traceparent=traceparent_of(span)))
        except BaseException as error:
            _end(span, error)
            raise

        def committed(stored: asyncio.Future[int]) -> None:
            error = asyncio.CancelledError() if stored.cancelled() else stored.exception()
            if error is None:
                span.set_attribute("melmastoon.message.id", stored.result())
            _end(span, error)

        stored: asyncio.Future[int] = asyncio.ensure_future(begun)
        stored.add_done_callback(committed)
        return stored


class TracedAgent(_Around):
    async def answer(self, thread: Thread, request: AgentRequest) -> AgentResponse:
        name = self._inner.capability_key
        attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name, **_about(request)}
        parent = continuing(request.traceparent)
        with self._spans.current(f"invoke_agent {name}", SpanKind.CONSUMER, attributes, parent) as span:
            response: AgentResponse = await self._inner.answer(thread, request)
            return attrs.evolve(response, traceparent=traceparent_of(span))


class TracedResponses(_Around):
    async def __call__(self, response: AgentResponse) -> None:
        [refusal] = await self.many([response])
        if refusal is not None:
            raise refusal

    async def many(self, responses: Sequence[AgentResponse]) -> list[BadResponse | None]:
        spans = [
            self._spans.start("handleAgentResponse", SpanKind.CONSUMER, _about(each), continuing(each.traceparent))
            for each in responses
        ]
        try:
            refusals: list[BadResponse | None] = await self._inner.many(responses)
        except BaseException as error:
            for span in spans:
                _end(span, error)
            raise
        for span, refusal in zip(spans, refusals, strict=True):
            _end(span, refusal)
        return refusals


def _about(message: AgentRequest | AgentResponse) -> dict[str, Any]:
    return {"gen_ai.conversation.id": message.thread_id[:_MAX_NAME_CHARS], "melmastoon.message.id": message.message_id}


def _end(span: Span, error: BaseException | None) -> None:
    if error is not None:
        failed(span, error)
    span.end()
