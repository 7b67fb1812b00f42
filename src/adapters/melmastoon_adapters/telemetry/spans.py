"""Spans that hold ids, names and counts, and never content: not even an error's message, which may quote it."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator, Mapping
from importlib.metadata import version
from typing import Any

from aiohttp import web
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanKind, StatusCode, TracerProvider
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from melmastoon_core.errors import MelmastoonError
from melmastoon_core.inference.models import AttemptFailed

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

# Not the host's propagators: their baggage is not ours to send to a cloud.
_W3C = TraceContextTextMapPropagator()


class Spans:
    def __init__(self, provider: TracerProvider | None) -> None:
        """With None, the process's global provider serves, even one that is set later."""
        self._tracer = trace.get_tracer("melmastoon", version("melmastoon"), provider)

    def start(self, name: str, kind: SpanKind, attributes: Mapping[str, Any], parent: Context | None = None) -> Span:
        return self._tracer.start_span(name, parent, kind, known(attributes))

    @contextlib.contextmanager
    def current(
        self, name: str, kind: SpanKind, attributes: Mapping[str, Any], parent: Context | None = None
    ) -> Iterator[Span]:
        span = self.start(name, kind, attributes, parent)
        with trace.use_span(span, end_on_exit=True, record_exception=False, set_status_on_exception=False):
            try:
                yield span
            except BaseException as error:
                failed(span, error)
                raise

    def around_route(self, method: str, route: str, handler: Handler) -> Handler:
        """It names the route and never the URL, which may hold a token or a customer's id."""

        async def traced(request: web.Request) -> web.StreamResponse:
            # A host that traces its own server has read the header already.
            parent = None if trace.get_current_span().is_recording() else _W3C.extract(request.headers, Context())
            attributes = {"http.request.method": method, "http.route": route}
            with self.current(f"{method} {route}", SpanKind.SERVER, attributes, parent) as span:
                response = await handler(request)
                span.set_attribute("http.response.status_code", response.status)
                if response.status >= 500:
                    _mark(span, str(response.status))
                return response

        return traced


def known(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


def failed(span: Span, error: BaseException) -> None:
    if isinstance(error, AttemptFailed):
        _mark(span, error.failure.value)
    else:
        _mark(span, error.code if isinstance(error, MelmastoonError) else type(error).__name__)


def traceparent_of(span: Span) -> str | None:
    return headers_of(span).get("traceparent")


def headers_of(span: Span) -> dict[str, str]:
    headers: dict[str, str] = {}
    _W3C.inject(headers, trace.set_span_in_context(span))
    return headers


def continuing(traceparent: str | None) -> Context:
    """With None a new trace begins, and not one of whoever started the job."""
    return _W3C.extract({"traceparent": traceparent} if traceparent else {}, Context())


def _mark(span: Span, kind: str) -> None:
    span.set_status(StatusCode.ERROR)
    span.set_attribute("error.type", kind)
