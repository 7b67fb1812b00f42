"""onnxruntime-genai, which holds each token to the output's schema."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import onnxruntime_genai as genai

from melmastoon_core.inference.models import Message
from melmastoon_core.json_values import JsonObject

# A prompt is read in parts, between which the call can be stopped. It also bounds the memory for their logits.
_PROMPT_PART = 128
# Left free, a small model may write white space for ever. Keywords that the grammar lacks are checked afterwards.
_GRAMMAR = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}


class OnnxRuntime:
    def __init__(self, folder: Path) -> None:
        self._model = genai.Model(str(folder))
        self._tokenizer = genai.Tokenizer(self._model)
        self.window: int = json.loads((folder / "genai_config.json").read_bytes())["model"]["context_length"]

    def tokens(self, messages: Sequence[Message]) -> list[int]:
        turns = [{"role": message.role, "content": message.text} for message in messages]
        text = self._tokenizer.apply_chat_template(json.dumps(turns), add_generation_prompt=True)
        if turns[0]["role"] == "system" and turns[0]["content"].strip() not in text and len(turns) > 1:
            # The template of Phi-3's first release drops a system message in silence.
            merged = Message(messages[1].role, f"{messages[0].text}\n\n{messages[1].text}")
            return self.tokens([merged, *messages[2:]])
        return [int(token) for token in self._tokenizer.encode(text)]

    def pieces(self, prompt: list[int], schema: JsonObject | None, sampling: JsonObject) -> Iterator[str | None]:
        options = {name: float(sampling[name]) for name in ("temperature", "top_p") if sampling.get(name)}
        parameters = genai.GeneratorParams(self._model)
        parameters.set_search_options(max_length=self.window, do_sample="temperature" in options, **options)
        if schema is not None:
            parameters.set_guidance("json_schema", json.dumps({**schema, "x-guidance": _GRAMMAR}))
        generator, decoder = genai.Generator(self._model, parameters), self._tokenizer.create_stream()
        for start in range(0, len(prompt), _PROMPT_PART):
            generator.append_tokens(prompt[start : start + _PROMPT_PART])
            yield None
        ends = set(self._tokenizer.eos_token_ids)
        while not generator.is_done():
            generator.generate_next_token()
            if (token := generator.get_next_tokens()[0]) in ends:
                return
            yield decoder.decode(token)
