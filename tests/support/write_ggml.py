"""Writes distilgpt2 as a GGML file, into the folder that it is given. It runs in the converter's environment."""

import struct
import sys
from pathlib import Path

from transformers import AutoModelForCausalLM, AutoTokenizer

SOURCE = "distilbert/distilgpt2"
MAGIC, FLOAT16 = 0x67676D6C, 1


def byte_of_letter():
    """GPT-2's vocabulary spells the unprintable bytes as the letters from U+0100 on."""
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    others = [byte for byte in range(256) if byte not in printable]
    return {chr(byte): byte for byte in printable} | {chr(256 + n): byte for n, byte in enumerate(others)}


def ggml_name(name):
    *path, kind = name.split(".")
    if path in (["wte"], ["wpe"]):
        return f"model/{path[0]}"
    ending = "b" if kind == "bias" else "g" if path[-1].startswith("ln_") else "w"
    return "/".join(["model", *path, ending]).replace("/h/", "/h")


def main(folder):
    model = AutoModelForCausalLM.from_pretrained(SOURCE).transformer
    vocabulary, config, byte_of = AutoTokenizer.from_pretrained(SOURCE).get_vocab(), model.config, byte_of_letter()
    folder.mkdir()
    with (folder / "gpt2.bin").open("wb") as file:
        shape = config.vocab_size, config.n_positions, config.n_embd, config.n_head, config.n_layer
        file.write(struct.pack("8i", MAGIC, *shape, FLOAT16, len(vocabulary)))
        for token in sorted(vocabulary, key=vocabulary.get):
            file.write(struct.pack("i", len(token)) + bytes(byte_of[letter] for letter in token))
        for name, parameter in model.named_parameters():
            label, values = ggml_name(name).encode(), parameter.detach().numpy()
            is_layer_matrix = label.endswith(b"/w")
            half = is_layer_matrix or label == b"model/wte"
            values = (values.T if is_layer_matrix else values).astype("float16" if half else "float32")
            file.write(struct.pack(f"{3 + values.ndim}i", values.ndim, len(label), half, *reversed(values.shape)))
            file.write(label + values.tobytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
