"""A tracer provider of our own. It never becomes the process's global one."""

from typing import TYPE_CHECKING, Any

from melmastoon_core.errors import Misconfigured

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

_TIMEOUT_S = 5


def exporting_to(url: str, authorization: str | None, share: float) -> "TracerProvider":
    try:
        import requests
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio
    except ImportError:
        raise Misconfigured("MELMASTOON_OTLP_URL needs the extra: pip install 'melmastoon[telemetry]'.") from None
    resource = Resource.create({"service.name": "melmastoon"})
    provider = TracerProvider(ParentBasedTraceIdRatio(share), resource, shutdown_on_exit=False)

    def own_headers(request: Any) -> Any:
        """The exporter adds OTEL_EXPORTER_OTLP_HEADERS, which hold a host's key for some other address."""
        for name in [name for name in request.headers if not name.lower().startswith("content-")]:
            del request.headers[name]
        request.headers.update({"Authorization": authorization} if authorization else {})
        return request

    session = requests.Session()
    session.auth = own_headers
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url, session=session, timeout=_TIMEOUT_S)))
    return provider
