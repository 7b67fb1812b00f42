"""Capabilities for a test, and the grading of a built-in capability's eval cases without a model."""

import json

import attrs

from melmastoon.api.area import host
from melmastoon_core.inference.provenance import Purpose
from melmastoon_core.inference.requests import InferenceRequest

TEXT_IN = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
REPLY_OUT = {
    "type": "object",
    "properties": {"reply": {"type": "string"}},
    "required": ["reply"],
    "additionalProperties": False,
}


def write_capability(root, declaration="", *, key="test.echo", inputs=TEXT_IN, output=REPLY_OUT, template="{{text}}"):
    """Writes a capability's folder, and gives the setting that loads it. `declaration` is TOML."""
    folder = root / "capabilities" / key
    folder.mkdir(parents=True, exist_ok=True)
    primary = "" if "primaryModel" in declaration else 'primaryModel = "gemini-1.5-flash"\n'
    (folder / "capability.toml").write_text(f'key = "{key}"\ndisplayName = "Test"\n{primary}{declaration}\n')
    (folder / "system.md").write_text("Reply to the text.")
    (folder / "user.mustache").write_text(template)
    (folder / "input.schema.json").write_text(json.dumps(inputs))
    (folder / "output.schema.json").write_text(json.dumps(output))
    (folder / "example.json").write_text('{"text": "hello"}')
    return {"capability_folders": [folder.parent]}


def folder_of(ai, key):
    return next(folder for folder in ai.container.folders() if folder.capability.key == key)


async def run_ungated(ai, key, inputs, **options):
    """The output as an eval sees it, even where a review would hold it."""
    request = InferenceRequest(actor=host("acme"), capability_key=key, inputs=inputs, purpose=Purpose.EVAL, **options)
    return (await ai.container.run_inference()(request)).output


async def failed_graders(ai, key):
    """Runs the capability's suite on whatever serves it. Judges are left out, since they need a model."""
    failed = []
    for case in folder_of(ai, key).eval_suite().cases:
        output = await run_ungated(ai, key, case.inputs, pinned_passages=case.passages)
        graders = [grader for grader in case.graders if grader.type != "judge"]
        failed += [(case.id, attrs.asdict(grader), output) for grader in graders if not grader.passes(output)]
    return failed
