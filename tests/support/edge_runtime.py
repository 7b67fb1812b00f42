"""A runtime for the edge provider's worker that needs no model: a token is a word, and the prompt says what to do."""

import itertools
import json
import os
import time
from unittest import mock

from melmastoon_adapters.edge import generation


class WordRuntime:
    def __init__(self, window):
        self.window = window

    def tokens(self, messages):
        return " ".join(message.text for message in messages).split()

    def pieces(self, prompt, schema, sampling):
        if "CRASH" in prompt:
            os._exit(1)
        if "HANG" in prompt:
            yield '{"reply": "a'
            time.sleep(600)
        if "RAMBLE" in prompt:
            yield '{"reply": "'
            for number in itertools.count():
                time.sleep(0.05)
                yield f"{number} "
        if "LOOP" in prompt:
            yield from itertools.cycle(["round ", "and ", "round "])
        yield json.dumps({"reply": " ".join([str(os.getpid()), *prompt])})


def generate(path, model_type, request, stop_flag):
    with mock.patch.object(generation, "_loaded", return_value=WordRuntime(int(model_type))):
        return (yield from generation.generate(path, model_type, request, stop_flag))
