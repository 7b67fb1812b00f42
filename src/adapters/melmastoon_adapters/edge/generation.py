"""What the worker process does for either runtime: fit the prompt, generate, and stop when asked."""

import functools
import json
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from melmastoon_core.inference.models import AttemptFailed, Failure, Message, ModelRequest, Reply, Usage
from melmastoon_core.json_values import JsonObject

# Capabilities allow for far longer answers than they usually get, and a small window cannot keep all that free.
_MOST_OF_WINDOW_FOR_ANSWER = 0.25
_LOOP_TOKENS = 64
_LONGEST_LOOP = 128


class Runtime(Protocol):
    window: int

    def tokens(self, messages: Sequence[Message]) -> list[int]:
        """The prompt, in the model's own chat format."""

    def pieces(self, prompt: list[int], schema: JsonObject | None, sampling: JsonObject) -> Iterator[str | None]:
        """The text of each new token until the model ends. None is a sign of life while it reads the prompt."""


def generate(
    path: Path, model_type: str | None, request: ModelRequest, stop_flag: Path
) -> Generator[str, None, Reply | None]:
    if stop_flag.exists():
        return None
    runtime = _loaded(path, model_type)
    prompt, dropped = _fitted(runtime, request)
    limit = min(request.max_output_tokens, runtime.window - len(prompt))
    schema = request.output_format.schema if request.output_format else None
    pieces: list[str] = []

    def reply() -> Reply:
        usage = Usage(input_tokens=len(prompt), output_tokens=len(pieces))
        return Reply(text="".join(pieces), usage=usage, passages_dropped=dropped)

    try:
        for piece in runtime.pieces(prompt, schema, request.sampling or {}):
            if stop_flag.exists():
                return None
            yield piece or ""
            if piece is not None:
                pieces.append(piece)
            if schema is not None and _is_looping(pieces):
                raise AttemptFailed(Failure.INVALID_OUTPUT, "It kept repeating itself.", partial=reply())
            if len(pieces) >= limit:
                raise AttemptFailed(Failure.TRUNCATED, f"It was cut off after {limit} tokens.", partial=reply())
    except RuntimeError as error:
        raise AttemptFailed(Failure.CRASHED, f"The runtime failed: {_first_line(error)}", partial=reply()) from None
    return reply()


def _is_looping(pieces: list[str]) -> bool:
    """A small model that has said the same thing four times over goes on to its limit, which takes minutes."""
    for period in range(1, _LONGEST_LOOP):
        span = max(_LOOP_TOKENS, 3 * period)
        if len(pieces) >= span + period and pieces[-span:] == pieces[-span - period : -period]:
            return True
    return False


def _fitted(runtime: Runtime, request: ModelRequest) -> tuple[list[int], int]:
    """The fullest prompt that leaves room for an answer, and how many passages it leaves out."""
    room = runtime.window - min(request.max_output_tokens, int(runtime.window * _MOST_OF_WINDOW_FOR_ANSWER))
    messages = list(request.messages)
    question = messages.index(request.abridged[0]) if request.abridged else len(messages) - 1
    for dropped, message in enumerate(request.abridged or messages[-1:]):
        messages[question] = message
        if len(prompt := runtime.tokens(_with_schema(messages, request))) <= room:
            return prompt, dropped
    raise AttemptFailed(Failure.CONTEXT_LENGTH, f"The prompt has {len(prompt):,} tokens, and {room:,} fit.")


def _with_schema(messages: list[Message], request: ModelRequest) -> list[Message]:
    """A grammar forces the form of an answer, but the model must still be told what the fields mean."""
    if request.output_format is None:
        return messages
    schema = json.dumps(request.output_format.schema, ensure_ascii=False, separators=(",", ":"))
    told = f"Answer with one JSON object that fits this schema:\n{schema}"
    if messages[0].role != "system":
        return [Message("system", told), *messages]
    return [Message("system", f"{messages[0].text}\n\n{told}"), *messages[1:]]


@functools.lru_cache(maxsize=1)
def _loaded(path: Path, model_type: str | None) -> Runtime:
    is_onnx = (path / "genai_config.json").is_file()
    try:
        if is_onnx:
            from melmastoon_adapters.edge.onnx_runtime import OnnxRuntime

            return OnnxRuntime(path)
        from melmastoon_adapters.edge.ggml_runtime import GgmlRuntime

        return GgmlRuntime(_ggml_file(path), model_type)
    except ModuleNotFoundError:
        extra = "edge" if is_onnx else "ctransformers"
        remedy = f'It needs the {extra} extra. In the project\'s folder, run: pip install ".[{extra}]"'
        raise AttemptFailed(Failure.UNAVAILABLE, remedy) from None
    except (RuntimeError, ValueError, OSError) as error:
        raise AttemptFailed(Failure.MODEL_NOT_FOUND, f"{path.name} cannot be loaded: {_first_line(error)}") from None


def _ggml_file(path: Path) -> Path:
    files = [path] if path.is_file() else [each for each in path.iterdir() if each.suffix in (".gguf", ".bin")]
    if len(files) != 1:
        raise ValueError("A folder needs genai_config.json, or else exactly one GGUF or GGML file.")
    return files[0]


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
