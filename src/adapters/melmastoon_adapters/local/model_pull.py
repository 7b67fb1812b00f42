"""Brings models into the store, checks them and removes them. Only a user's command gets here."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs
from filelock import FileLock

from melmastoon_adapters.local.model_store import DEFAULTS, MANIFEST, HubModel, ModelName, source_of, store_folder
from melmastoon_adapters.search.embedder import POOLING, TOKENIZER, WEIGHTS
from melmastoon_core.errors import Misconfigured, Unavailable

PINNED_SHA256 = {
    DEFAULTS["embeddings"]: {
        "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
        "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    }
}
_HUB_TIMEOUT_S = 5
_NOT_NEEDED = (".md", ".gitattributes", ".py", ".png", ".jpg", MANIFEST)

Say = Callable[[str], None]


class ModelDamaged(Misconfigured):
    """A model's file does not match its checksum. Pull it again."""

    code = "MELMASTOON.AI.MODEL_DAMAGED"


@attrs.frozen
class StoredModel:
    name: str
    model: str
    revision: str
    folder: Path
    sha256: dict[str, str]

    @property
    def bytes(self) -> int:
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())

    def damaged_files(self) -> list[str]:
        paths = {file: self.folder / file for file in self.sha256}
        return [file for file, path in paths.items() if not path.is_file() or _sha256(path) != self.sha256[file]]


def stored_models(models_dir: Path | None) -> list[StoredModel]:
    manifests = sorted(store_folder(models_dir).glob(f"*/*/{MANIFEST}"))
    return [model for path in manifests if (model := _stored(path.parent))]


def pull(name: ModelName, model: HubModel, models_dir: Path | None, say: Say, copy_of: Path | None = None) -> Path:
    """From the hub, or from `copy_of`. The model appears whole or not at all, and a sound one is left as it is."""
    folder = model.folder(name, models_dir)
    partial = folder.with_name(f"{folder.name}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{folder.name}.lock")):
            if copy_of is None and (stored := _stored(folder)) and not stored.damaged_files():
                return folder
            revision, expected = (
                _copy(name, model, copy_of, partial) if copy_of else _download(name, model, partial, say)
            )
            pinned = PINNED_SHA256.get(f"{model}@{model.revision}", {})
            sums = {file: _sha256(partial / file) if (partial / file).is_file() else "" for file in expected | pinned}
            if bad := [file for file, wanted in (expected | pinned).items() if wanted not in (None, sums[file])]:
                shutil.rmtree(partial)
                raise ModelDamaged(f"{bad[0]} of {model} is missing or does not match its checksum. Nothing was kept.")
            manifest = {"name": name, "model": str(model), "revision": revision, "sha256": sums}
            shutil.rmtree(partial / ".cache", ignore_errors=True)
            shutil.rmtree(folder, ignore_errors=True)
            partial.rename(folder)
            (folder / MANIFEST).write_text(json.dumps(manifest, indent=2), "utf-8")
    except OSError as error:
        raise Misconfigured(f"{model} cannot be stored in {folder.parent}: {error}") from error
    return folder


def remove(name: ModelName, choice: str | None, models_dir: Path | None) -> Path:
    source = source_of(name, choice)
    if isinstance(source, Path):
        raise Misconfigured(f"{source} is your own, so it is not removed.")
    folder = source.folder(name, models_dir)
    if not (present := [each for each in (folder, folder.with_name(f"{folder.name}.partial")) if each.is_dir()]):
        raise Misconfigured(f"The {name} model {source} is not on this machine.")
    for each in present:
        shutil.rmtree(each)
    return folder


def _download(name: ModelName, model: HubModel, partial: Path, say: Say) -> tuple[str, dict[str, str | None]]:
    with _hub(model) as hub:
        info = hub.model_info(model.repository, revision=model.revision, files_metadata=True, timeout=_HUB_TIMEOUT_S)
        listed = {each.rfilename: each for each in info.siblings or ()}
        files = _needed(name, model, list(listed))
        for number, file in enumerate(files, 1):
            say(f"[{number}/{len(files)}] {model.repository}: {file}")
            # By commit, so that all the files are of one revision even if the branch moves meanwhile.
            hub.hf_hub_download(model.repository, file, revision=info.sha, local_dir=partial)
    return info.sha, {file: listed[file].lfs.sha256 if listed[file].lfs else None for file in files}


def _copy(name: ModelName, model: HubModel, source: Path, partial: Path) -> tuple[str, dict[str, str | None]]:
    """`source` is laid out as the hub has it, or is the model's own folder within that. It may be another store's."""
    if not source.is_dir():
        raise Misconfigured(f"{source} is not a folder.")
    root = "" if (source / model.path).exists() else f"{model.path}/"
    present = {root + path.relative_to(source).as_posix(): path for path in source.rglob("*") if path.is_file()}
    original = _stored(source)
    if original and original.model != str(model):
        raise Misconfigured(f"{source} holds {original.model}, but the {name} model is {model}.")
    needed = original.sha256 if original else dict.fromkeys(_needed(name, model, list(present)))
    expected: dict[str, str | None] = {**needed}
    for file in expected.keys() & present:
        (partial / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(present[file], partial / file)
    partial.mkdir(exist_ok=True)
    return original.revision if original else model.revision or "unknown", expected


def _needed(name: ModelName, model: HubModel, files: list[str]) -> list[str]:
    if model.path in files:
        return [model.path]
    root = f"{model.path}/" if model.path else ""
    inside = [file.removeprefix(root) for file in files if file.startswith(root)]
    if name == "embeddings":
        weights = [file for file in WEIGHTS if file in inside][:1]
        if not weights or TOKENIZER not in inside:
            raise Misconfigured(f"{model} has no ONNX export. An embedding model needs {TOKENIZER} and model.onnx.")
        needed = [*weights, *(file for file in (f"{weights[0]}_data", TOKENIZER, POOLING) if file in inside)]
    else:
        needed = [file for file in inside if "/" not in file and not file.endswith(_NOT_NEEDED)]
    if not needed or sum(file.endswith(".gguf") for file in needed) > 1:
        raise Misconfigured(f"{model} holds no model, or several. Name one, as in {model.repository}/FILE_OR_FOLDER.")
    return [root + file for file in needed]


@contextmanager
def _hub(model: HubModel) -> Iterator[Any]:
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_IMPLICIT_TOKEN="1")
    try:
        from huggingface_hub import HfApi
    except ModuleNotFoundError:
        hint = 'Downloading needs the search extra. In the project\'s folder, run: pip install ".[search]"'
        raise Misconfigured(hint) from None
    try:
        yield HfApi(token=False)
    except Misconfigured:
        raise
    except Exception as error:  # The client raises its own errors, its HTTP library's and the system's.
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404):
            raise Misconfigured(f"The hub has no public model {model}, or refuses it (HTTP {status}).") from error
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise Unavailable(f"{model} could not be downloaded: {cause}") from error


def _stored(folder: Path) -> StoredModel | None:
    try:
        return StoredModel(folder=folder, **json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
