"""Reads the folders that declare capabilities. docs/custom-capabilities.md describes what one holds."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import attrs
import orjson

import melmastoon_core.capabilities
from melmastoon_adapters.codec import from_wire
from melmastoon_core.catalog.capability import Capability
from melmastoon_core.errors import InvalidInput, Misconfigured
from melmastoon_core.evals.suite import EvalSuite
from melmastoon_core.prompts.version import PromptContent

BUILT_IN = Path(melmastoon_core.capabilities.__file__).parent
DECLARATION = "capability.toml"


@attrs.frozen(kw_only=True)
class Method:
    function: str
    """`module:name` of a function that takes a Job and gives the output."""
    runs: Literal["inline", "thread", "process"] = "inline"
    pool: str = "solvers"
    """Methods with the same pool share worker processes, and so whatever those have loaded."""
    extra: str | None = None
    """The package extra that it needs."""
    seconds: float = 0.5
    """What the steps before it must leave of the deadline."""
    settings: tuple[str, ...] = ()
    """Settings that it takes as keyword arguments."""


@attrs.frozen(kw_only=True)
class Code:
    rules: str | None = None
    methods: dict[str, Method] = attrs.Factory(dict)


@attrs.frozen(kw_only=True)
class CapabilityFolder:
    path: Path
    capability: Capability
    prompt: PromptContent
    code: Code

    def eval_suite(self) -> EvalSuite | None:
        path = self.path / "evals.json"
        return from_wire(orjson.loads(path.read_bytes()), EvalSuite) if path.exists() else None


def read_folders(more: Iterable[Path] = ()) -> list[CapabilityFolder]:
    """The built-in capabilities, and those of `more`: each a capability's folder, or a folder of such folders."""
    folders = []
    for root in (BUILT_IN, *more):
        declarations = sorted([*root.glob(DECLARATION), *root.glob(f"*/{DECLARATION}")])
        if not declarations:
            raise Misconfigured(f"{root} holds no {DECLARATION}.")
        folders += [_read(declaration.parent) for declaration in declarations]
    return list({folder.capability.key: folder for folder in folders}.values())


def _read(path: Path) -> CapabilityFolder:
    try:
        declared = tomllib.loads((path / DECLARATION).read_text("utf-8"))
        code = from_wire(declared.pop("code", {}), Code)
        prompt = {
            **declared.pop("prompt", {}),
            "system": (path / "system.md").read_text("utf-8"),
            "userTemplate": (path / "user.mustache").read_text("utf-8"),
            "inputSchema": orjson.loads((path / "input.schema.json").read_bytes()),
            "outputSchema": orjson.loads((path / "output.schema.json").read_bytes()),
            "evalSuiteId": declared.get("evalSuiteId"),
        }
        example = orjson.loads((path / "example.json").read_bytes())
        capability = from_wire({"promptId": declared.get("key"), "example": example, **declared}, Capability)
        return CapabilityFolder(path=path, capability=capability, prompt=from_wire(prompt, PromptContent), code=code)
    except (OSError, ValueError, InvalidInput) as error:
        raise Misconfigured(f"The capability in {path} cannot be read: {error}") from error
