"""Small stand-ins for the default models, converted once into the user's cache.

`python -m tests.support.converted_models whisper` prints the folder, for MELMASTOON_SPEECH_MODEL.
"""

import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import platformdirs
from filelock import FileLock

CACHE = platformdirs.user_cache_path("melmastoon") / "converted"
LOCK_FILE = Path(__file__).parents[2] / "requirements.lock"
# Converting needs torch and running does not, so it stays out of the project's environment.
TORCH = "torch==2.13.0"


def whisper():
    convert = "-m ctranslate2.converters.transformers --model openai/whisper-tiny --quantization int8"
    arguments = [*convert.split(), "--copy_files", "tokenizer.json", "preprocessor_config.json", "--output_dir"]
    return converted("whisper-tiny", [locked("ctranslate2"), "transformers"], arguments)


def converted(name, packages, arguments):
    """The model's folder. If it is missing, a Python with `packages` runs `arguments` and then a folder to fill."""
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "lock"):
        if not folder.exists():
            python = _converter(packages)
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                unfinished = Path(scratch) / name
                subprocess.run([python, *arguments, unfinished], check=True, cwd=scratch, stdout=sys.stderr)
                shutil.move(unfinished, folder)
    return folder


def locked(package):
    """The version that will load the model is the one that writes it."""
    return next(line for line in LOCK_FILE.read_text().splitlines() if line.startswith(f"{package}=="))


def _converter(packages):
    home = CACHE / "venv"
    if not (home / "bin" / "pip").exists():
        venv.create(home, with_pip=True, symlinks=True)
    python = home / "bin" / "python"
    # pip rather than uv: it honours the machine's pip settings, which may offer a CPU build of torch.
    install = [python, "-m", "pip", "install", "--quiet", "--no-compile", TORCH, *packages]
    subprocess.run(install, check=True, stdout=sys.stderr)
    return python


MODELS = {"whisper": whisper}

if __name__ == "__main__":
    print(MODELS[sys.argv[1]]())
