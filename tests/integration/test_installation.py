"""The package as others get it: built, installed with no extras, and run far from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.process import environment

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")
PACKAGES = {"src/adapters/": "", "src/entrypoints/": "", "src/": "", "docs/": "melmastoon/manual/"}

MAIN_JOB = """
import asyncio, importlib.util, sys
import httpx, socketio
from aiohttp import web
from aiohttp.test_utils import TestServer
import melmastoon
from melmastoon import BlockingMelmastoon, Document, Melmastoon

assert melmastoon.__file__.startswith(sys.prefix) and importlib.util.find_spec("numpy") is None

async def main():
    async with Melmastoon.open() as ai:
        rules = Document(id="rules", text="Breakfast is served from 7 to 10.", customers=True)
        await ai.knowledge.add([rules], tenant="acme")
        await ai.chat.register_project("p1", customer="c1", tenant="acme")
        await ai.mount(app := web.Application())
        async with TestServer(app) as server, httpx.AsyncClient(trust_env=False) as http:
            url, client, pushes = str(server.make_url("")), socketio.AsyncClient(), asyncio.Queue()
            client.on("message", pushes.put_nowait, "/agent-chat")
            auth = {"token": ai.tokens.customer("c1"), "projectId": "p1"}
            await client.connect(url, auth=auth, namespaces=["/agent-chat"], wait_timeout=60)
            await client.call("sendMessage", {"content": "When is breakfast served?"}, "/agent-chat")
            answer = await pushes.get()
            await client.disconnect()
            assert "7 to 10" in answer["response"] and answer["plan"]["citations"][0]["documentId"] == "rules"
            assert "<html" in (await http.get(f"{url}/console", follow_redirects=True)).text
            async with Melmastoon.connect(url, token=ai.tokens.staff("caller", tenant="acme")) as remote:
                result = await remote.complete("tutor.answer", {"question": "How do I set a budget?"}, tenant="acme")
                assert result.citations[0].document_id.startswith("manual/")

asyncio.run(main())
assert BlockingMelmastoon.open().audit.verify().intact
print("%d.%d" % sys.version_info[:2])
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def interpreter(version):
    # A pyenv shim runs only the version that is selected.
    variables = {**os.environ, "PYENV_VERSION": version}
    for folder in os.get_exec_path():
        if found := shutil.which(f"python{version}", path=folder):
            command = [found, "-c", "import sys; print(sys.executable)"]
            if (done := subprocess.run(command, env=variables, capture_output=True, text=True)).returncode == 0:
                return done.stdout.strip()
    pytest.fail(f"Put python{version} on PATH.")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed elsewhere."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("src", "docs"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]):
        run(*git, *step)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=repository)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_our_three_packages_whole(wheel, repository):
    names = set(zipfile.ZipFile(wheel).namelist())
    top = {name.split("/")[0] for name in names if ".dist-info/" not in name}
    assert top == {"melmastoon", "melmastoon_adapters", "melmastoon_core"}
    assert {f"{package}/py.typed" for package in top} <= names
    assert {".sql", ".html", ".mustache", ".toml", ".json", ".js", ".pyi"} <= {Path(name).suffix for name in names}
    for path in [*repository.glob("src/**/*.*"), *repository.glob("docs/*.md")]:
        source = path.relative_to(repository).as_posix()
        prefix = next(prefix for prefix in PACKAGES if source.startswith(prefix))
        assert path.is_dir() or PACKAGES[prefix] + source.removeprefix(prefix) in names


@pytest.mark.parametrize("version", ["3.11", "3.13"])
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_with_no_extras_runs_the_main_job(source, version, wheel, repository, tmp_path):
    venv, wanted = tmp_path / "venv", wheel if source == "wheel" else f"git+{repository.as_uri()}"
    run(UV, "venv", "--python", interpreter(version), venv)
    run(UV, "pip", "install", "--python", venv, "--constraint", ROOT / "requirements.lock", wanted, cwd=tmp_path)
    outside = {"cwd": tmp_path, "env": environment(tmp_path)}
    assert run(venv / "bin/python", "-c", MAIN_JOB, **outside).strip() == version
    assert "7 to 10" in run(venv / "bin/melmastoon", "ask", "When is breakfast served?", "--tenant", "acme", **outside)


def test_a_callers_code_and_the_examples_type_check():
    run(sys.executable, "-m", "mypy", "tests/typing/public_api.py", "examples", cwd=ROOT)
