"""Where the local models lie. Nothing here downloads; `model_pull` does."""

import os
import re
from pathlib import Path
from typing import Literal

import attrs
import platformdirs

from melmastoon_core.errors import Misconfigured

ModelName = Literal["embeddings", "speech", "edge"]

MANIFEST = "melmastoon-model.json"
DEFAULTS: dict[ModelName, str] = {
    "embeddings": "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9",
    "speech": "Systran/faster-whisper-tiny",
    "edge": "microsoft/Phi-3-mini-4k-instruct-onnx/cpu_and_mobile/cpu-int4-rtn-block-32-acc-level-4",
}
_PART = r"\w[\w.-]*"
_HUB_ID = re.compile(rf"({_PART}/{_PART})((?:/{_PART})*)(?:@({_PART}))?", re.ASCII)


class ModelMissing(Misconfigured):
    """A local model is not on this machine. `melmastoon models pull` brings it."""

    code = "MELMASTOON.AI.MODEL_MISSING"


@attrs.frozen
class HubModel:
    """`owner/name`, then perhaps `/a/folder/or/file` within it, then perhaps `@revision`."""

    repository: str
    path: str
    revision: str | None

    def __str__(self) -> str:
        return f"{self.repository}/{self.path}" if self.path else self.repository

    def folder(self, name: ModelName, models_dir: Path | None) -> Path:
        label = f"{self}@{self.revision}" if self.revision else str(self)
        return store_folder(models_dir) / name / label.replace("/", "--")


def store_folder(models_dir: Path | None) -> Path:
    # A worker process has no settings, but it inherits the variable.
    chosen = models_dir or os.environ.get("MELMASTOON_MODELS_DIR")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("melmastoon") / "models"


def source_of(name: ModelName, choice: str | None) -> HubModel | Path:
    """What the setting names: a folder or file that exists, or else a model on the hub."""
    if choice and os.path.exists(path := os.path.expanduser(choice)):  # noqa: PTH110, PTH111 (these never raise)
        return Path(path).resolve()
    default = DEFAULTS[name]
    names_default = not choice or choice in (default.partition("@")[0], "/".join(default.split("/")[:2]))
    if match := _HUB_ID.fullmatch(default if names_default else str(choice)):
        return HubModel(match[1], match[2].lstrip("/"), match[3])
    raise ModelMissing(
        f"MELMASTOON_{name.upper()}_MODEL is {choice!r}, which is no folder or file here, and no hub id such as "
        f"owner/name. Correct it, or unset it and run: melmastoon models pull {name}"
    )


def local_model(name: ModelName, choice: str | None, models_dir: Path | None = None) -> Path:
    """The model's folder or file. `choice` and `models_dir` are the settings `NAME_model` and `models_dir`."""
    source = source_of(name, choice)
    if isinstance(source, Path):
        return source
    folder = source.folder(name, models_dir)
    if not (folder / MANIFEST).is_file():
        raise ModelMissing(f"The {name} model {source} is not on this machine. Run: melmastoon models pull {name}")
    return folder / source.path
