"""Usage worked out from sizes: before a call, to hold budget, and after one whose provider did not say."""

from melmastoon_core.inference.models import ModelRequest, Usage, estimated_tokens
from melmastoon_core.inference.schema_marks import texts_in

_TOKENS_PER_IMAGE = 2000
_TOKENS_PER_AUDIO_SECOND = 32
# Speech compressed to 16 kbit/s, about the least in use, so that the length is not underrated.
_BASE64_CHARS_PER_AUDIO_SECOND = 2667


def most_usage(request: ModelRequest) -> Usage:
    return _usage(request, request.max_output_tokens)


def usage_from_text(request: ModelRequest, answer: str) -> Usage:
    return _usage(request, estimated_tokens(answer) if answer else 0)


def _usage(request: ModelRequest, output_tokens: int) -> Usage:
    if request.task is not None:
        if audio := request.task.get("audio"):
            return Usage(audio_seconds=len(audio["data"]) / _BASE64_CHARS_PER_AUDIO_SECOND, estimated=True)
        return Usage(characters=sum(map(len, texts_in(request.task))), estimated=True)
    tokens = sum(estimated_tokens(repr(tool)) for tool in request.tools)
    if request.output_format is not None:
        tokens += estimated_tokens(repr(request.output_format.schema))
    for message in request.messages:
        tokens += estimated_tokens(message.text) + sum(estimated_tokens(call.arguments) for call in message.tool_calls)
        for media in message.media:
            seconds = len(media.data) // _BASE64_CHARS_PER_AUDIO_SECOND
            tokens += seconds * _TOKENS_PER_AUDIO_SECOND if media.mime_type.startswith("audio/") else _TOKENS_PER_IMAGE
    return Usage(input_tokens=tokens, output_tokens=output_tokens, estimated=True)
