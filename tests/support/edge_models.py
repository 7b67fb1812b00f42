"""Stand-ins for the edge model, one for each format.

`python -m tests.support.edge_models onnx` (or `ggml`, `gguf`) prints the path, for MELMASTOON_EDGE_MODEL.
"""

import sys
from pathlib import Path

from tests.support.converted_models import converted, locked

_BUILD_ONNX = """
import runpy, sys
from huggingface_hub import snapshot_download
source = snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "*.txt", "*.safetensors"])
sys.argv[1:] = ["-i", source, "-o", sys.argv[1], "-p", "int4", "-e", "cpu", "--extra_options", "hf_token=false"]
runpy.run_module("onnxruntime_genai.models.builder", run_name="__main__")
"""


def onnx():
    packages = [locked("onnxruntime-genai").split()[0], "transformers", "onnx", "onnx-ir"]
    return converted("smollm2-135m-int4", packages, ["-c", _BUILD_ONNX])


def ggml():
    return (
        converted("distilgpt2-ggml", ["transformers"], ["-P", Path(__file__).with_name("write_ggml.py")]) / "gpt2.bin"
    )


def gguf():
    return converted("random-llama-gguf", ["gguf"], ["-P", Path(__file__).with_name("write_gguf.py")])


if __name__ == "__main__":
    print({"onnx": onnx, "ggml": ggml, "gguf": gguf}[sys.argv[1]]())
