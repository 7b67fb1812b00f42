from prometheus_client.parser import text_string_to_metric_families

from melmastoon.testing import AttemptFailed, Failure, ScriptedProvider
from melmastoon_core.errors import Unavailable
from tests.support.capabilities import REPLY_OUT, TEXT_IN, write_capability
from tests.support.http import served


def total(text, name, **labels):
    samples = [s for family in text_string_to_metric_families(text) for s in family.samples if s.name == name]
    assert samples, name
    return sum(s.value for s in samples if labels.items() <= s.labels.items())


async def test_metrics_add_up_to_the_provenance_of_this_instance_alone(open_ai, store, tmp_path):
    provider = ScriptedProvider(AttemptFailed(Failure.SERVER_ERROR, retry=True, retry_after_s=0), {"reply": "Hi"})
    ai, other = await open_ai(providers={"gemini": provider}, **write_capability(tmp_path), **store), await open_ai()
    records = [(await ai.complete("test.echo", {"text": str(n)}, tenant="acme")).provenance for n in range(3)]
    text = await ai.container.metrics().text()
    mine = {"capability": "test.echo", "model": f"gemini/{records[0].model}"}
    assert total(text, "melmastoon_requests_total", **mine) == 3
    assert total(text, "melmastoon_attempts_failed_total", **mine) == 1
    assert total(text, "melmastoon_input_tokens_total", **mine) == 300
    assert round(total(text, "melmastoon_cost_usd_total") - sum(each.cost_usd for each in records), 9) == 0
    assert total(text, "melmastoon_request_duration_seconds_bucket", le="+Inf") == 3
    seconds = sum(each.latency_ms for each in records) / 1000
    assert round(total(text, "melmastoon_request_duration_seconds_sum") - seconds, 6) == 0
    assert total(text, "melmastoon_commit_batches_total") >= 3
    assert total(text, "melmastoon_reviews_waiting") == total(text, "melmastoon_chat_questions_waiting") == 0
    assert "test.echo" not in await other.container.metrics().text()


async def test_only_an_operator_reads_metrics_and_no_tenant_can_add_a_label(open_ai):
    async with served(await open_ai(providers={"openai": ScriptedProvider({"reply": "Hi"})})) as server:
        capability = {
            "key": "secret.plan",
            "inputSchema": TEXT_IN,
            "outputSchema": REPLY_OUT,
            "prompt": {"system": "Reply to the text as JSON.", "userTemplate": "<text>{{text}}</text>"},
            "primaryModel": "openai/secret-model",
        }
        (await server.call("POST", "/api/v1/ai/capabilities", capability)).raise_for_status()
        await server.ai.complete("secret.plan", {"text": "x"}, tenant="acme")
        assert (await server.client.get("/metrics")).status_code == 401
        assert (await server.call("GET", "/metrics")).status_code == 403
        text = (await server.call("GET", "/metrics", token=server.token("operator"))).text
    assert total(text, "melmastoon_requests_total", capability="other", model="other", purpose="live") == 1
    assert total(text, "melmastoon_http_errors_total") == 2
    assert "secret" not in text
    assert "acme" not in text


async def test_a_metric_that_cannot_be_read_takes_no_other_with_it(ai):
    async def down():
        raise Unavailable("Down.")

    ai.container.metrics().gauge("down", "Down.", down)
    text = await ai.container.metrics().text()
    assert "melmastoon_down" not in text
    assert total(text, "melmastoon_sockets") == 0
