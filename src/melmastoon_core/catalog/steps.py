"""The steps of a fallback chain, and how each is written."""

import re
from enum import StrEnum
from typing import Self

import attrs

from melmastoon_core.errors import InvalidInput

_STEP = re.compile(r"[A-Za-z0-9][\w.:/@+-]{0,199}", re.ASCII)
LOCAL = "local"


class StepKind(StrEnum):
    MODEL = "model"
    METHOD = "method"
    MANUAL = "manual"
    QUEUE = "queue"


@attrs.frozen
class Step:
    """Written `ALIAS`, `PROVIDER/MODEL`, `local/METHOD`, `local/METHOD+MODEL` (which explains), `manual` or `queue`."""

    kind: StepKind
    name: str
    explained_by: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        if not _STEP.fullmatch(text):
            raise InvalidInput.at("model", f"{text[:80]!r} is not an alias, provider/model-id, manual or queue")
        if text in (StepKind.MANUAL, StepKind.QUEUE):
            return cls(StepKind(text), text)
        provider, _, rest = text.partition("/")
        if provider != LOCAL:
            return cls(StepKind.MODEL, text)
        method, _, explainer = rest.partition("+")
        return cls(StepKind.METHOD, method, explainer or None)
