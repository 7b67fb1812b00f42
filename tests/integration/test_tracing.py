import json
import subprocess
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from opentelemetry import trace
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from melmastoon.testing import AttemptFailed, Failure, ScriptedProvider, temporary_instance
from melmastoon.wiring.chat import start_worker
from melmastoon_core.errors import MelmastoonError
from tests.support.capabilities import write_capability
from tests.support.chat import chat_client, external_agent, queue_settings
from tests.support.http import served
from tests.support.process import environment
from tests.support.upstream import Upstream
from tests.support.waiting import until

MARKER = "zqsecret"


class Recorded(InMemorySpanExporter):
    def __init__(self):
        super().__init__()
        self.provider = TracerProvider()
        self.provider.add_span_processor(SimpleSpanProcessor(self))
        self.overrides = {"tracer_provider": self.provider}

    def named(self, start):
        return next((span for span in self.get_finished_spans() if span.name.startswith(start)), None)

    def line_to(self, span):
        """The first word of its name and of each ancestor's, from the root."""
        by_id = {each.context.span_id: each for each in self.get_finished_spans()}
        parent = span.parent and by_id.get(span.parent.span_id)
        return [*(self.line_to(parent) if parent else ()), span.name.split()[0]]

    def text(self):
        return "".join(span.to_json() for span in self.get_finished_spans())


def agent_capability(folder):
    question = {"type": "object", "properties": {"question": {"type": "string"}}, "required": ["question"]}
    answer = {"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]}
    settings = write_capability(folder, inputs=question, output=answer, template="{{question}}")
    (folder / "capabilities/test.echo/example.json").write_text('{"question": "hello"}')
    return {**settings, "agent_capability": "test.echo"}


@pytest.mark.parametrize("broker", [True, False], ids=["rabbitmq", "in process"])
async def test_one_trace_runs_from_the_socket_to_the_provider_and_back(open_ai, tmp_path, request, broker):
    spans = Recorded()
    queues = queue_settings(request.getfixturevalue("rabbitmq")) if broker else {}
    async with Upstream(json.dumps({"answer": MARKER})) as upstream:
        shared = {"data_dir": tmp_path / "data", **agent_capability(tmp_path), **upstream.settings("gemini"), **queues}
        gateway = await open_ai(overrides=spans.overrides, **shared)
        if broker:
            await start_worker((await open_ai(overrides=spans.overrides, **shared)).container)
        await gateway.chat.register_project("p1", customer="ann", tenant="acme")
        async with served(gateway) as server, chat_client(server.url, token := server.customer_token("ann")) as client:
            await client.send(MARKER)
            assert await client.texts(1) == [MARKER]
            back = await until(lambda: spans.named("handleAgentResponse"))
    call = spans.named("chat ")
    assert spans.line_to(call) == ["sendMessage", "invoke_agent", "run", "chat"]
    assert spans.line_to(back) == ["sendMessage", "invoke_agent", "handleAgentResponse"]
    sent = upstream.requests[-1].headers["traceparent"]
    assert sent.startswith(f"00-{call.context.trace_id:032x}-{call.context.span_id:016x}-")
    record = await gateway.provenance(spans.named("run").attributes["melmastoon.provenance.id"], tenant="acme")
    assert {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "gcp.gemini",
        "gen_ai.request.model": record.model,
        "gen_ai.usage.input_tokens": record.tokens_in,
        "gen_ai.usage.output_tokens": record.tokens_out,
    }.items() <= call.attributes.items()
    assert MARKER not in spans.text()
    assert token not in spans.text()


async def test_a_stored_message_brings_its_trace_to_an_external_agent_in_a_header(open_ai, store, rabbitmq):
    spans, queues = Recorded(), queue_settings(rabbitmq)
    sender = await open_ai(overrides=spans.overrides, agent="external", **store)
    await sender.chat.register_project("p1", customer="ann", tenant="acme")
    await sender.chat.send("p1", "Hello", customer="ann")
    await (await open_ai(**store, **queues)).chat.start()
    async with external_agent(rabbitmq, queues) as agent:
        message = await agent.take()
    assert json.loads(message.body).keys() == {"messageId", "threadId", "content"}
    assert f"{spans.named('sendMessage').context.trace_id:032x}" in message.header.properties.headers["traceparent"]


async def test_an_http_callers_trace_goes_on_and_a_failure_is_named_without_its_words(open_ai, tmp_path):
    spans, provider = Recorded(), ScriptedProvider(AttemptFailed(Failure.REFUSED, f"I will not say {MARKER}"))
    ai = await open_ai(overrides=spans.overrides, providers={"gemini": provider}, **write_capability(tmp_path))
    body = {"capabilityKey": "test.echo", "inputs": {"text": MARKER}}
    async with served(ai) as server:
        headers = {"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"}
        response = await server.call("POST", "/api/v1/ai/complete", body, headers=headers)
        assert (await server.client.get(f"/healthz?{MARKER}", headers={"traceparent": "junk"})).is_success
    call = spans.named("chat ")
    assert spans.line_to(call) == ["POST", "run", "chat"]
    assert f"{call.context.trace_id:032x}" == "ab" * 16
    assert call.attributes["error.type"] == "refused"
    assert spans.named("run").attributes["error.type"] == response.json()["error"]["code"]
    assert MARKER not in spans.text()


async def test_spans_are_exported_where_the_setting_says_and_the_global_provider_stays(monkeypatch):
    received, before = [], trace.get_tracer_provider()
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", f"x-key={MARKER}")

    async def collect(request):
        received.append((dict(request.headers), ExportTraceServiceRequest.FromString(await request.read())))
        return web.Response()

    app = web.Application()
    app.router.add_post("/v1/traces", collect)
    async with TestServer(app) as collector, temporary_instance(otlp_url=str(collector.make_url("/v1/traces"))) as ai:
        with pytest.raises(MelmastoonError):
            await ai.complete("no.such", {}, tenant="acme")
    [(headers, export)] = received
    assert export.resource_spans[0].scope_spans[0].spans[0].name == "run no.such"
    assert MARKER not in str(headers)
    assert trace.get_tracer_provider() is before


def test_nothing_is_imported_until_asked_and_then_the_hosts_own_span_is_the_parent(tmp_path):
    program = """
import asyncio, sys
from melmastoon.testing import temporary_instance

async def ask(**settings):
    async with temporary_instance(**settings) as ai:
        await ai.complete("tutor.answer", {"question": "What is provenance?"}, tenant="demo")

asyncio.run(ask())
assert not {"melmastoon_adapters.telemetry.spans", "opentelemetry.sdk", "prometheus_client"} & sys.modules.keys()
from opentelemetry import trace
from tests.integration.test_tracing import Recorded
trace.set_tracer_provider((spans := Recorded()).provider)
with trace.get_tracer("host").start_as_current_span("host"):
    asyncio.run(ask(tracing=True))
print(*spans.line_to(spans.named("retrieval")))
"""
    done = subprocess.run([sys.executable, "-c", program], env=environment(tmp_path), capture_output=True, text=True)
    assert done.stdout.split() == ["host", "run", "retrieval"], done.stderr
