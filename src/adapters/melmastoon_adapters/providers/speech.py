"""Google Speech-to-Text v2. It takes a minute at a time, so longer audio goes in parts."""

import asyncio
import base64
import binascii
import importlib.util
from typing import Any

import attrs
import orjson
from yarl import URL

from melmastoon_adapters.providers import failures
from melmastoon_adapters.providers.answers import WRONG_SHAPE, with_options
from melmastoon_adapters.providers.google_account import GoogleAccount
from melmastoon_adapters.providers.transport import Transport, encoded
from melmastoon_adapters.workers.pool import Workers
from melmastoon_core.inference.models import AttemptFailed, Failure, Model, ModelRequest, Reply, TextSink, Usage
from melmastoon_core.json_values import JsonObject, storable

MAX_PART_SECONDS = 55.0
_MAX_UNSPLIT_CHARS = 10_000_000
_PARTS_AT_ONCE = 4
_SPLIT = "melmastoon_adapters.local.audio:split_for_cloud"
# Google wants a region with each language, and has Dari under Persian.
_LOCALES = {"en": "en-US", "fr": "fr-FR", "ar": "ar-EG", "ps": "ps-AF", "fa": "fa-IR", "fa-AF": "fa-IR", "prs": "fa-IR"}
_LOCALES |= {"ur": "ur-PK", "tg": "tg-TJ", "uz": "uz-UZ", "ru": "ru-RU", "tr": "tr-TR", "de": "de-DE", "es": "es-ES"}


@attrs.frozen
class _Part:
    start: float
    end: float | None
    content: str


@attrs.frozen
class _Heard:
    segments: list[JsonObject]
    language: str | None
    billed_seconds: float | None


class GoogleSpeech:
    def __init__(
        self, transport: Transport, account: GoogleAccount, location: str, origin: str | None, workers: Workers
    ) -> None:
        host = "speech" if location == "global" else f"{location}-speech"
        path = f"v2/projects/{account.project}/locations/{location}/recognizers"
        self._recognizers = URL(origin or f"https://{host}.googleapis.com") / path
        self._transport = transport
        self._account = account
        self._workers = workers
        self._can_split = importlib.util.find_spec("faster_whisper") is not None

    async def generate(self, model: Model, request: ModelRequest, on_text: TextSink | None = None) -> Reply:
        task = request.task or {}
        if not isinstance(audio := task.get("audio"), dict):
            raise AttemptFailed(Failure.NOT_APPLICABLE, "Google Speech needs audio.")
        language = task.get("language") or "auto"
        config = {"model": model.id, "languageCodes": [_LOCALES.get(language, language)], "autoDecodingConfig": {}}
        parts = await self._parts(audio["data"])
        heard: list[_Heard] = []
        for at in range(0, len(parts), _PARTS_AT_ONCE):
            calls = (self._recognize(model, config, part) for part in parts[at : at + _PARTS_AT_ONCE])
            outcomes = await asyncio.gather(*calls, return_exceptions=True)
            heard += [each for each in outcomes if isinstance(each, _Heard)]
            if error := next((each for each in outcomes if isinstance(each, BaseException)), None):
                if isinstance(error, AttemptFailed):
                    self._account.learn(error)
                    error.partial = Reply(text="", usage=_usage(heard)) if heard else None
                raise error
        text = orjson.dumps(_transcript(heard, parts[-1].end if parts else 0)).decode()
        if on_text is not None:
            on_text(text)
        return Reply(text=text, usage=_usage(heard))

    async def check(self) -> None:
        await self._account.headers()

    async def _parts(self, content: str) -> list[_Part]:
        if not self._can_split:
            if len(content) > _MAX_UNSPLIT_CHARS:
                raise AttemptFailed(Failure.TOO_LARGE, "To split long audio: pip install '.[speech]'")
            return [_Part(0, None, content)]
        try:
            data = base64.b64decode(content)
        except (binascii.Error, ValueError):
            raise AttemptFailed(Failure.BAD_REQUEST, "The audio is not base64.") from None
        parts = await self._workers.pool("audio").call(_SPLIT, data, MAX_PART_SECONDS)
        return [_Part(start, end, base64.b64encode(wav).decode()) for start, end, wav in parts]

    async def _recognize(self, model: Model, config: JsonObject, part: _Part) -> _Heard:
        body = encoded(with_options({"config": config, "content": part.content}, model.options))
        answer = await self._transport.json(self._recognizers / "_:recognize", await self._account.headers(), body)
        try:
            segments, language, start = [], None, part.start
            billed = _seconds(answer.get("metadata", {}).get("totalBilledDuration"))
            if billed is None and part.end is not None:
                billed = part.end - part.start
            for result in answer.get("results", ()):
                offset = _seconds(result.get("resultEndOffset"))
                end = max(start, min(part.start + (offset or billed or 0), part.end or float("inf")))
                if text := storable((result.get("alternatives") or [{}])[0].get("transcript", "")).strip():
                    segments.append({"start": round(start, 2), "end": round(end, 2), "text": text})
                    language = language or result.get("languageCode")
                start = end
        except WRONG_SHAPE:
            raise failures.unreadable() from None
        return _Heard(segments, language, billed)


def _seconds(duration: Any) -> float | None:
    return float(duration.removesuffix("s")) if duration else None


def _usage(heard: list[_Heard]) -> Usage | None:
    billed = [each.billed_seconds for each in heard]
    return None if None in billed else Usage(audio_seconds=sum(filter(None, billed)))


def _transcript(heard: list[_Heard], duration: float | None) -> JsonObject:
    segments = [segment for each in heard for segment in each.segments]
    transcript: JsonObject = {"text": " ".join(segment["text"] for segment in segments), "segments": segments}
    if language := next((each.language for each in heard if each.language), None):
        transcript["language"] = language
    if duration is not None:
        transcript["durationSeconds"] = round(duration, 2)
    return transcript
