"""DeepL's text translation."""

import orjson
from yarl import URL

from melmastoon_adapters.providers import failures
from melmastoon_adapters.providers.answers import WRONG_SHAPE, count, with_options
from melmastoon_adapters.providers.shielding import Shielded
from melmastoon_adapters.providers.transport import JSON, Transport, encoded
from melmastoon_core.inference.models import AttemptFailed, Failure, Model, ModelRequest, Reply, TextSink, Usage
from melmastoon_core.json_values import JsonObject, storable

MAX_REQUEST_BYTES = 128 * 1024

_VARIANTS = frozenset({"EN-GB", "EN-US", "PT-BR", "PT-PT", "ZH-HANS", "ZH-HANT", "ES-419", "FR-CA", "DE-CH"})
_TARGETS = {"EN": "EN-GB", "PT": "PT-PT", "ZH-TW": "ZH-HANT", "ZH-HK": "ZH-HANT"}
_WITHOUT_TAG_HANDLING = frozenset({"PS", "PRS", "FA"})
# The plain `more` and `less` fail for a language that has no such choice.
_FORMALITY = {"more": "prefer_more", "formal": "prefer_more", "less": "prefer_less", "informal": "prefer_less"}


class DeepL:
    def __init__(self, transport: Transport, key: str | None, origin: str | None) -> None:
        self._transport = transport
        self._base = URL(origin or deepl_origin(key or "")) / "v2"
        self._headers = {**JSON, "Authorization": f"DeepL-Auth-Key {key}"} if key else JSON

    async def generate(self, model: Model, request: ModelRequest, on_text: TextSink | None = None) -> Reply:
        task = request.task or {}
        if not (isinstance(task.get("text"), str) and isinstance(task.get("targetLocale"), str)):
            raise AttemptFailed(Failure.NOT_APPLICABLE, "DeepL needs a text and a targetLocale.")
        if len(task["text"]) > MAX_REQUEST_BYTES:
            raise _too_large()
        shielded, fields = _prepared(task)
        if len(body := encoded(with_options(fields, model.options))) > MAX_REQUEST_BYTES:
            raise _too_large()
        answer = await self._transport.json(self._base / "translate", self._headers, body)
        try:
            translation = answer["translations"][0]
            usage = Usage(characters=count(translation.get("billed_characters", len(shielded.text))))
            restored = shielded.restored(storable(translation["text"]))
        except WRONG_SHAPE:
            raise failures.unreadable() from None
        if restored is None:
            partial = Reply(text="", usage=usage)
            raise AttemptFailed(
                Failure.INVALID_OUTPUT, "The translation lost a placeholder or markup.", partial=partial
            )
        text = orjson.dumps({"text": restored}).decode()
        if on_text is not None:
            on_text(text)
        return Reply(text=text, usage=usage)

    async def check(self) -> None:
        used = await self._transport.json(self._base / "usage", self._headers)
        if isinstance(used, dict) and 0 < count(used.get("character_limit")) <= count(used.get("character_count")):
            raise AttemptFailed(Failure.QUOTA, "This period's characters are used up.")


def deepl_origin(key: str) -> str:
    return "https://api-free.deepl.com" if key.endswith(":fx") else "https://api.deepl.com"


def _prepared(task: JsonObject) -> tuple[Shielded, JsonObject]:
    fields: JsonObject = {"target_lang": _target(task["targetLocale"]), "show_billed_characters": True}
    if source := task.get("sourceLocale"):
        fields["source_lang"] = _target(source).partition("-")[0]
    if formality := _FORMALITY.get(str(task.get("formality")).removeprefix("prefer_")):
        fields["formality"] = formality
    form = task.get("format", "text")
    # With no source given, it may turn out to be a language whose tags DeepL does not handle.
    if form == "html" and source and _WITHOUT_TAG_HANDLING.isdisjoint((fields["target_lang"], fields["source_lang"])):
        form, fields["tag_handling"] = "tags", "html"
    shielded = Shielded(task["text"], form)
    return shielded, {"text": [shielded.text], **fields}


def _target(locale: str) -> str:
    language, *rest = locale.upper().replace("_", "-").split("-")
    if language == "FA" and "AF" in rest:
        return "PRS"
    variant = "-".join([language, *rest[:1]])
    return variant if variant in _VARIANTS else _TARGETS.get(variant) or _TARGETS.get(language, language)


def _too_large() -> AttemptFailed:
    return AttemptFailed(Failure.TOO_LARGE, f"DeepL takes {MAX_REQUEST_BYTES // 1024} KiB at most.")
