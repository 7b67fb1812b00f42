"""Shows what masking does to a text."""

import asyncio

import attrs

from melmastoon_adapters.privacy.detect import find_personal_data
from melmastoon_adapters.privacy.masking import LONG_TEXT_CHARS
from melmastoon_adapters.privacy.placeholders import Placeholders
from melmastoon_adapters.privacy.spans import Span
from melmastoon_core.access import Actor, Role
from melmastoon_core.errors import TooLarge

MAX_CHARS = 1_000_000


@attrs.frozen
class Redacted:
    text: str
    spans: list[Span]
    """Where the personal data stands in the input."""


def redacted(text: str) -> Redacted:
    if len(text) > MAX_CHARS:
        raise TooLarge(f"A text to redact may have {MAX_CHARS:,} characters at most.")
    if not (found := find_personal_data(text)):
        return Redacted(text, [])
    placeholders = Placeholders({text: found})
    spans = placeholders.spans_in(text)
    return Redacted(placeholders.mask(text, spans), spans)


class Redact:
    async def __call__(self, actor: Actor, text: str) -> Redacted:
        actor.require(Role.CALLER)
        return await asyncio.to_thread(redacted, text) if len(text) > LONG_TEXT_CHARS else redacted(text)
