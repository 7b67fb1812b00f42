"""Runs in a worker process: a sentence embedding model in ONNX."""

import functools
import json
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from melmastoon_adapters.search.embedder import POOLING, TOKENIZER
from melmastoon_adapters.search.vectors import packed

_MAX_TOKENS = 256


def embed(folder: Path, weights: Path, model: str, texts: Sequence[str]) -> list[bytes]:
    # One by one: a quantised model scales by the whole batch, so a text's vector would depend on its neighbours.
    return list(map(_runtime(folder, weights, model).embed, texts))


class _Runtime:
    def __init__(self, folder: Path, weights: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(os.cpu_count() or 1, 4)
        # Idle threads would otherwise spin on the cores that the server needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        pooling = json.loads((folder / POOLING).read_bytes()) if (folder / POOLING).is_file() else {}
        self._first_token_only = bool(pooling.get("pooling_mode_cls_token"))

    def embed(self, text: str) -> bytes:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = np.atleast_2d(self._session.run(None, {name: known[name] for name in self._inputs})[0][0])
        return packed(tokens[0] if self._first_token_only else tokens.mean(axis=0))


@functools.lru_cache(maxsize=1)
def _runtime(folder: Path, weights: Path, _model: str) -> _Runtime:
    return _Runtime(folder, weights)
