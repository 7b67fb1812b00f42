"""The product as a user starts it: a command in a process of its own."""

import os
import re
import subprocess
import sys
import time

from tests.support.servers import free_port

COMMAND = [sys.executable, "-m", "melmastoon"]
_PASSED_ON = ("PATH", "HOME", "LANG", "TMPDIR", "HF_", "SSL_", "REQUESTS_CA", "XDG_")


def environment(folder, **variables):
    """None of the developer's own settings, which may name a real database or a paid model."""
    kept = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
    ours = {"MELMASTOON_DATA_DIR": str(folder / "data"), "MELMASTOON_EMBEDDINGS_MODEL": "off"}
    return {**kept, **ours, **{k: str(v) for k, v in variables.items()}}


def cli(folder, *arguments, stdin=None, check=True, **variables):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(
        command, env=environment(folder, **variables), cwd=folder, input=stdin, capture_output=True, text=True
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


class ServerProcess:
    """Use it in `with`. It can be killed and started again on the same port and data."""

    def __init__(self, folder, **variables):
        self.folder = folder
        self.variables = {"APP_PORT": free_port(), **variables}
        self.url = f"http://127.0.0.1:{self.variables['APP_PORT']}"
        self.log = folder / f"server-{self.variables['APP_PORT']}.log"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("ab") as log:
            seen = log.tell()
            variables = environment(self.folder, **self.variables)
            self.process = subprocess.Popen([*COMMAND, "serve"], env=variables, cwd=self.folder, stdout=log, stderr=log)
        deadline = time.monotonic() + 60
        while not re.search(rb"is ready at", self.log.read_bytes()[seen:]):
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.02)

    def stop(self):
        self.process.terminate()
        return self.process.wait(40)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def cli(self, *arguments, **options):
        return cli(self.folder, *arguments, **{**self.variables, **options})
