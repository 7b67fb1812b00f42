"""`melmastoon models`, with the real hub client and a local server in the hub's place."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from melmastoon_adapters.local import model_pull
from melmastoon_adapters.local.model_store import ModelMissing, local_model, source_of
from melmastoon_core.errors import Misconfigured
from tests.support.process import cli

COMMIT = "a" * 40
FILES = {"model.bin": b"weights", "config.json": b"{}", "README.md": b"words"}


@pytest.fixture
def hub():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def do_HEAD(self):
            server.tokens.append(self.headers.get("Authorization"))
            lfs = {"sha256": hashlib.sha256(b"weights").hexdigest(), "size": 7, "pointerSize": 1}
            siblings = [{"rfilename": name, "lfs": lfs if name == "model.bin" else None} for name in FILES]
            listing = json.dumps({"id": "acme/ears", "sha": COMMIT, "siblings": siblings}).encode()
            body = server.files.get(self.path.removeprefix(f"/acme/ears/resolve/{COMMIT}/"), listing)
            self.send_response(200)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.tokens = dict(FILES), []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_model_is_pulled_checked_and_removed(hub, tmp_path):
    def models(*arguments):
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_TOKEN": "hf_made_up"}
        ours = {"MELMASTOON_MODELS_DIR": tmp_path, "MELMASTOON_SPEECH_MODEL": "acme/ears"}
        return cli(tmp_path, "models", *arguments, check=False, HF_HOME=tmp_path / "hf", **variables, **ours)

    hub.files["model.bin"] = b"wrights"
    assert "does not match its checksum" in models("pull", "speech").stderr
    with pytest.raises(ModelMissing, match="melmastoon models pull speech"):
        local_model("speech", "acme/ears", tmp_path)
    hub.files["model.bin"] = b"weights"
    assert "[1/2]" in models("pull", "speech").stderr
    assert set(hub.tokens) == {None}
    (local_model("speech", "acme/ears", tmp_path) / "config.json").write_text("[]")
    listed = json.loads(models("list", "--verify", "--json").stdout)[1]
    assert (listed["revision"], listed["state"]) == (COMMIT, "damaged")
    assert models("remove", "speech").returncode == 0
    assert model_pull.stored_models(tmp_path) == []


def test_a_model_is_carried_from_store_to_store(tmp_path):
    (tmp_path / "usb").mkdir()
    (tmp_path / "usb/model.bin").write_text("weights")
    model = source_of("speech", "acme/ears")
    first = model_pull.pull("speech", model, tmp_path / "a", print, tmp_path / "usb")
    model_pull.pull("speech", model, tmp_path / "b", print, first)
    (first / "model.bin").write_text("wrights")
    with pytest.raises(model_pull.ModelDamaged):
        model_pull.pull("speech", model, tmp_path / "b", print, first)
    assert (local_model("speech", "acme/ears", tmp_path / "b") / "model.bin").read_text() == "weights"


def test_the_default_embedding_model_must_match_its_pinned_checksums(tmp_path):
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("other")
    with pytest.raises(model_pull.ModelDamaged):
        model_pull.pull("embeddings", source_of("embeddings", None), tmp_path / "store", print, tmp_path)


def test_a_users_own_folder_is_used_in_place_and_never_removed(tmp_path):
    assert local_model("edge", str(tmp_path)) == tmp_path
    with pytest.raises(Misconfigured, match="your own"):
        model_pull.remove("edge", str(tmp_path), None)
    with pytest.raises(ModelMissing, match="no folder or file"):
        local_model("edge", str(tmp_path / "absent"))
