import pytest

from melmastoon.testing import ScriptedProvider
from tests.support.capabilities import TEXT_IN, write_capability

KEY = "test.echo"
WITH_CODE = 'evalSuiteId = "echo"\n[code]\nrules = "melmastoon_core.catalog.rules:Rules"'
RENAMED = {"type": "object", "properties": {"words": {"type": "string"}}, "required": ["words"]}


def answer(request):
    is_lint = request.output_format.name == "internal_prompt_lint"
    return {"severity": "pass", "findings": []} if is_lint else {"reply": request.messages[0].text}


@pytest.mark.parametrize("platform", [False, True])
async def test_an_admins_version_outlives_a_release_only_while_its_schemas_fit(open_ai, store, tmp_path, platform):
    def release(**folder):
        folders = write_capability(tmp_path, WITH_CODE, **folder)
        return open_ai(providers={"gemini": ScriptedProvider(answer)}, **folders, **store)

    ai, who = await release(), {"tenant": "acme", "platform": platform}
    await ai.evals.put_suite({"id": "echo", "cases": [{"id": "a", "inputs": {"text": "hi"}}]}, **who)
    own = await ai.prompts.draft(KEY, {"system": "Reply kindly."}, **who)
    await ai.prompts.submit(KEY, own.id, **who)
    await ai.evals.run(KEY, own.id, **who)
    await ai.reviews.approve((await ai.prompts.promote(KEY, own.id, **who)).id, **who)

    ai = await release(inputs={**TEXT_IN, "title": "Only reworded"}, template="Text: {{text}}")
    assert (await ai.complete(KEY, {"text": "hi"}, tenant="acme")).output == {"reply": "Reply kindly."}

    ai = await release(inputs=RENAMED, template="{{words}}")
    assert (await ai.complete(KEY, {"words": "hi"}, tenant="acme")).output == {"reply": "Reply to the text."}
    kept = await ai.prompts.version(KEY, own.id, **who)
    assert (kept.stage, kept.content.system) == ("retired", "Reply kindly.")
