"""Schemathesis against a server of our own. A longer run: `python -m tests.support.api_fuzzing EXAMPLES SEED`."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.process import ServerProcess, environment

_ROLES = ("--role", "admin", "--role", "operator", "--role", "edge")


def fuzz_api(folder, examples, seed, phases):
    """Fails on a 500, a dropped connection or a hang. Other 5xx say that no model is configured, which is so."""
    (folder / "schemathesis.toml").write_text(
        '[checks.not_a_server_error]\nexpected-statuses = ["2xx", "3xx", "4xx", "502", "503"]\n'
    )
    limits = {"MELMASTOON_REQUESTS_PER_MINUTE": 10**9, "MELMASTOON_MODELS_DIR": folder / "models"}
    with ServerProcess(folder, **limits) as server:
        token = server.cli("token", "--tenant", "acme", *_ROLES).stdout.strip()
        options = {
            "header": f"Authorization: Bearer {token}",
            "checks": "not_a_server_error",
            "phases": phases,
            "mode": "all",
            "max-examples": examples,
            "seed": seed,
            "request-timeout": 60,
            "max-redirects": 0,
            "generation-database": "none",
            "suppress-health-check": "all",
        }
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api-json", "--no-shrink"]
        command += [f"--{name}={value}" for name, value in options.items()]
        done = subprocess.run(command, cwd=folder, env=environment(folder), capture_output=True, text=True)
        return done, server.log.read_text()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        done, log = fuzz_api(Path(name), *sys.argv[1:3], "coverage,fuzzing")
    print(done.stdout, done.stderr, log)
    sys.exit(done.returncode)
