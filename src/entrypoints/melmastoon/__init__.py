"""Melmastoon as a library. Importing it opens nothing and reads no environment.

These names, `melmastoon.errors` and `melmastoon.testing` are the public API. Each name is loaded when it is first
used, and `__init__.pyi` shows them to type checkers.
"""

import importlib

_NAMES = {
    "melmastoon.api.instance": "Melmastoon",
    "melmastoon.blocking.instance": "BlockingMelmastoon",
    "melmastoon_core.access": "Actor Role",
    "melmastoon_core.capabilities.anomaly_detect.tenant_models": "LabelledRow",
    "melmastoon_core.catalog.rules": "Job Rules",
    "melmastoon_core.chat.values": "AgentRequest AgentResponse Push Thread",
    "melmastoon_core.errors": "MelmastoonError Problem",
    "melmastoon_core.evals.run": "EvalRun",
    "melmastoon_core.events": "Event",
    "melmastoon_core.inference.models": "AttemptFailed Failure Model ModelRequest Provider Reply TextSink Usage",
    "melmastoon_core.inference.provenance": "Provenance ProvenanceMissing Status require_provenance",
    "melmastoon_core.inference.requests": "Result",
    "melmastoon_core.knowledge.values": "Document Passage",
    "melmastoon_core.prompts.version": "PromptVersion",
    "melmastoon_core.reviews.review": "Review",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'melmastoon' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
