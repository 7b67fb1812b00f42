"""ctransformers, for GGML files and older GGUF files. It has no grammar, so its output is checked only afterwards."""

import codecs
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ctransformers import LLM, Config

from melmastoon_core.inference.models import Message
from melmastoon_core.json_values import JsonObject

_PROMPT_PART = 64
# It would give a llama model 512 tokens. Other kinds have their window in the file.
_LLAMA_WINDOW = 2048
_TURN = "###"
# Its threads spin while they wait for each other, so one that loses its core slows them all many times over.
_THREADS = min(max((os.cpu_count() or 1) // 2, 1), 8)


class GgmlRuntime:
    def __init__(self, file: Path, model_type: str | None) -> None:
        with file.open("rb") as opened:
            is_gguf = opened.read(4) == b"GGUF"
        if not (is_gguf or model_type):
            raise ValueError("A GGML file does not say what it holds. Set MELMASTOON_EDGE_MODEL_TYPE, such as gpt2.")
        window = _LLAMA_WINDOW if is_gguf or model_type == "llama" else -1
        config = Config(context_length=window, batch_size=_PROMPT_PART, threads=_THREADS)
        self._llm = LLM(str(file), model_type, config=config)
        self.window: int = self._llm.context_length

    def tokens(self, messages: Sequence[Message]) -> list[int]:
        """These files bring no chat template, so this is the plain one that models of their time were tuned on."""
        turns = "".join(f"{_TURN} {message.role.capitalize()}:\n{message.text}\n\n" for message in messages)
        return list(self._llm.tokenize(f"{turns}{_TURN} Assistant:\n"))

    def pieces(self, prompt: list[int], schema: JsonObject | None, sampling: JsonObject) -> Iterator[str | None]:
        llm, decoder = self._llm, codecs.getincrementaldecoder("utf-8")("replace")
        # What the last prompt began with, usually the system message, is not read again.
        unread = llm.prepare_inputs_for_generation(prompt, reset=True)
        for start in range(0, len(unread), _PROMPT_PART):
            llm.eval(unread[start : start + _PROMPT_PART])
            yield None
        options = {name: sampling[name] for name in ("temperature", "top_p") if sampling.get(name)}
        while not llm.is_eos_token(token := llm.sample(top_k=40 if "temperature" in options else 1, **options)):
            text = decoder.decode(llm.detokenize([token], decode=False))
            if text.strip() == _TURN:
                return
            yield text
            llm.eval([token])
