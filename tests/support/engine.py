"""A small capability to drive the engine with."""

from melmastoon.testing import AttemptFailed, Failure, ScriptedProvider
from melmastoon_core.inference.models import Reply, Usage
from tests.support.capabilities import write_capability

KEY = "test.echo"
HELLO = {"text": "hello"}
METHOD = '[code]\nmethods.echo = { function = "tests.support.engine:echo" }\n'
WITH_LOCAL_STEP = f'fallbackChain = ["claude-sonnet", "local/echo"]\n{METHOD}'


def echo(job):
    return {"reply": f"local {job.inputs['text']}"}


def reply(text):
    return {"reply": text}


def down(**options):
    return AttemptFailed(Failure.SERVER_ERROR, "503", **options)


def cut_off(text, failure=Failure.STREAM_ERROR):
    return AttemptFailed(failure, partial=Reply(text=text, usage=Usage(input_tokens=100, output_tokens=40)))


def steps(provenance):
    return [(attempt.provider, attempt.error) for attempt in provenance.attempts]


async def engine(open_ai, folder, declaration="", *, gemini=(), anthropic=(), **options):
    """An instance whose providers give these answers; one with none is off."""
    answers = {"gemini": gemini, "anthropic": anthropic}
    providers = {name: ScriptedProvider(*each) for name, each in answers.items() if each}
    ai = await open_ai(providers=providers, **write_capability(folder, declaration), **options)
    return ai, *providers.values()


async def last_record(ai, tenant="acme"):
    records = [record async for record in ai.audit.records(tenant=tenant)]
    return max(records, key=lambda record: record.created_at) if records else None
