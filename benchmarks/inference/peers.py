"""Installs the peers into the user's cache, and starts them on loopback with their telemetry off."""

import json
import subprocess
import sys
from pathlib import Path

import platformdirs

HERE = Path(__file__).parent
PEERS = platformdirs.user_cache_path("melmastoon-benchmarks")
UV = Path(sys.executable).with_name("uv")
QUIET = {
    "TENSORZERO_DISABLE_PSEUDONYMOUS_USAGE_ANALYTICS": "1",
    "LITELLM_TELEMETRY_DISABLED": "True",
    **{
        f"LITELLM_LOCAL_{name}": "True"
        for name in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
    },
}


def _venv(name, *packages):
    folder = PEERS / name
    if not (folder / "complete").exists():
        subprocess.run([UV, "venv", "--quiet", "--clear", "--python", sys.executable, folder], check=True)
        install = [UV, "pip", "install", "--quiet", "--compile-bytecode", "--python", folder, *packages]
        subprocess.run(install, check=True, cwd=folder)
        (folder / "complete").touch()
    return folder / "bin"


def tensorzero_python():
    return _venv("tensorzero", "tensorzero==2026.6.0", "uvloop") / "python"


def litellm(port, upstream, scratch):
    """The command that starts the proxy, and the headers that it wants."""
    model = {"model": "openai/gpt-6-luna", "api_base": upstream, "api_key": "unused"}
    config = {
        "model_list": [{"model_name": "gpt-6-luna", "litellm_params": model}],
        "general_settings": {"disable_spend_logs": True, "master_key": "sk-benchmark"},
    }
    (scratch / "litellm.yaml").write_text(json.dumps(config))
    (scratch / "quiet.json").write_text(json.dumps({"version": 1, "loggers": {"uvicorn.access": {"level": "ERROR"}}}))
    options = ["--config", scratch / "litellm.yaml", "--log_config", scratch / "quiet.json"]
    program = _venv("litellm", "litellm[proxy]==1.108.22", "httptools") / "litellm"
    command = [program, *options, "--host", "127.0.0.1", "--port", port, "--num_workers", 1]
    return command, {"Authorization": "Bearer sk-benchmark"}


def portkey(port, upstream, scratch):
    folder = PEERS / "portkey"
    if not (folder / "complete").exists():
        folder.mkdir(parents=True, exist_ok=True)
        # Its streams fail on later versions of the server package.
        package = {"dependencies": {"@portkey-ai/gateway": "1.15.2"}, "overrides": {"@hono/node-server": "1.13.8"}}
        (folder / "package.json").write_text(json.dumps(package))
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts"], cwd=folder, check=True)
        (folder / "complete").touch()
    server = folder / "node_modules/@portkey-ai/gateway/build/start-server.js"
    command = ["node", "--require", HERE / "loopback.cjs", server, f"--port={port}", "--headless"]
    return command, {"x-portkey-provider": "openai", "x-portkey-custom-host": upstream, "Authorization": "Bearer any"}
