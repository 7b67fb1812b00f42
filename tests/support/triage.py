"""A registered capability, and a model whose answers depend on the prompt that it gets."""

from melmastoon.testing import ScriptedProvider

KEY = "desk.triage"
WEAK, GOOD, BAD = "Flag a leak as urgent.", "Flag a leak or a fire as urgent.", "Flag nothing."
CASES = [
    {
        "id": word,
        "inputs": {"text": f"There is a {word}."},
        "graders": [{"type": "exact", "path": "urgent", "value": urgent}],
    }
    for word, urgent in [("leak", True), ("fire", True), ("towel", False), ("pillow", False), ("menu", False)]
]
TRIAGE = {
    "key": KEY,
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
    "outputSchema": {"type": "object", "properties": {"urgent": {"type": "boolean"}}, "required": ["urgent"]},
    "prompt": {"system": WEAK, "userTemplate": "Request: {{text}}"},
    "primaryModel": "openai/small",
    "evalCases": CASES,
}
ACME = {"tenant": "acme"}


def follow_the_prompt(request):
    if request.output_format.name == "internal_prompt_lint":
        return {"severity": "pass", "findings": []}
    system, asked = request.messages[0].text, request.messages[-1].text
    return {"urgent": any(word in system and word in asked for word in ("leak", "fire"))}


def triage_model():
    return {"openai": ScriptedProvider(follow_the_prompt)}


async def candidate(ai, system=GOOD, *, evaluated=True, **who):
    who = {**ACME, **who}
    draft = await ai.prompts.draft(KEY, {"system": system}, **who)
    submitted = await ai.prompts.submit(KEY, draft.id, **who)
    if evaluated:
        await ai.evals.run(KEY, draft.id, **who)
    return submitted


async def is_urgent(ai, word, tenant="acme", **options):
    return (await ai.complete(KEY, {"text": f"There is a {word}."}, tenant=tenant, **options)).output["urgent"]
