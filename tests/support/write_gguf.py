"""Writes a tiny llama with random weights as a GGUF file. It runs in the converter's environment."""

import sys
from pathlib import Path

import numpy as np
from gguf import GGUFWriter, TokenType

WIDTH, HIDDEN, HEADS = 64, 128, 4
SPECIAL = {"<unk>": TokenType.UNKNOWN, "<s>": TokenType.CONTROL, "</s>": TokenType.CONTROL}
BYTES = {f"<0x{byte:02X}>": TokenType.BYTE for byte in range(256)}
WORDS = {f"▁{word}": TokenType.NORMAL for word in ("room", "guest", "night", "desk", "key", "pool")}


def main(folder):
    folder.mkdir()
    tokens, random = SPECIAL | BYTES | WORDS, np.random.default_rng(0)
    file = GGUFWriter(folder / "llama.gguf", "llama")
    file.add_context_length(2048)
    file.add_embedding_length(WIDTH)
    file.add_block_count(1)
    file.add_feed_forward_length(HIDDEN)
    file.add_head_count(HEADS)
    file.add_layer_norm_rms_eps(1e-5)
    file.add_tokenizer_model("llama")
    file.add_token_list(list(tokens))
    file.add_token_scores([0.0] * len(tokens))
    file.add_token_types(list(tokens.values()))
    shapes = {
        "token_embd": (len(tokens), WIDTH),
        "output": (len(tokens), WIDTH),
        **dict.fromkeys(("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"), (WIDTH,)),
        **{f"blk.0.attn_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")},
        **{f"blk.0.ffn_{name}": (HIDDEN, WIDTH) for name in ("gate", "up")},
        "blk.0.ffn_down": (WIDTH, HIDDEN),
    }
    for name, shape in shapes.items():
        values = random.normal(size=shape).astype("float32")
        if name == "output":
            values[: -len(WORDS)] = 0  # So that it writes words, and never ends.
        file.add_tensor(f"{name}.weight", values)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
