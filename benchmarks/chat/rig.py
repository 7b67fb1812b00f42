"""Private servers, the Node driver, and either gateway on top of them."""

import contextlib
import getpass
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1]))

from tests.support import servers  # noqa: E402
from tests.support.process import ServerProcess, cli  # noqa: E402

SECRET = "benchmark-secret-of-thirty-two-characters"
ACCESS_QUERY = "SELECT 1 FROM projects WHERE id = :project AND customer_id = :customer"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def built(name):
    """A copy of the Node project, installed and built once for each version of its files, outside the repository."""
    source = HERE / name
    files = sorted(path for path in source.rglob("*") if path.is_file())
    version = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]
    folder = Path(tempfile.gettempdir()) / f"melmastoon-{name}-{getpass.getuser()}-{version}"
    if not (folder / "complete").exists():
        print(f"Building the {name} in {folder} ...", file=sys.stderr)
        shutil.copytree(source, folder, dirs_exist_ok=True)
        for command in (["install", "--no-audit", "--no-fund"], ["run", "build", "--if-present"]):
            subprocess.run(["npm", *command], cwd=folder, check=True, stdout=sys.stderr)
        (folder / "complete").touch()
    return folder


class Rig:
    def __init__(self, stack, **broker_options):
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="melmastoon-chat-")))
        self.postgres = stack.enter_context(servers.Postgres())
        self.redis = stack.enter_context(servers.Redis())
        self.rabbitmq = stack.enter_context(servers.RabbitMq(**broker_options))
        self.sql((HERE / "baseline/prisma/schema.sql").read_text())
        self.pairs = json.loads(self.sql((HERE / "baseline/prisma/fixtures.sql").read_text()))
        (self.folder / "pairs.json").write_text(json.dumps(self.pairs))
        self.variables = {
            "DATABASE_URL": f"{self.postgres.url}?schema=public",
            "REDIS_URL": self.redis.url,
            "RABBITMQ_HOST": "127.0.0.1",
            "RABBITMQ_PORT": str(self.rabbitmq.port),
            "JWT_CUSTOMER_ACCESS_SECRET": SECRET,
        }
        self.own_variables = {
            **self.variables,
            "MELMASTOON_SECRET_KEY": "k" * 32,
            "MELMASTOON_ACCESS_QUERY": ACCESS_QUERY,
            "MELMASTOON_CHAT_TENANT": "acme",
            "MELMASTOON_MESSAGES_PER_MINUTE": "10000000",
        }

    def sql(self, text):
        command = [self.postgres.bin / "psql", self.postgres.url, "-qAt", "-v", "ON_ERROR_STOP=1"]
        return subprocess.run(command, input=text, check=True, stdout=subprocess.PIPE, text=True).stdout

    def import_history(self):
        print(cli(self.folder, "chat", "import", **self.own_variables).stdout, end="")

    @contextlib.contextmanager
    def melmastoon(self):
        """Gives the URL and the process id."""
        with ServerProcess(self.folder, **self.own_variables) as server:
            wait_until_served(f"{server.url}/readyz")
            time.sleep(0.5)  # The lease is taken, and the queues are declared.
            wait_until_served(f"{server.url}/readyz")
            yield server.url, server.process.pid
            server.stop()

    @contextlib.contextmanager
    def nestjs(self):
        port = servers.free_port()
        variables = {"PATH": os.environ["PATH"], "NODE_ENV": "production", "APP_PORT": str(port), **self.variables}
        # Overloaded, it logs each response that it drops. The driver counts those.
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(["node", "dist/main.js"], cwd=built("baseline"), env=variables, **quiet) as process:
            try:
                wait_until_served(f"http://127.0.0.1:{port}/api")
                yield f"http://127.0.0.1:{port}", process.pid
            finally:
                process.kill()

    def drive(self, script, url, *arguments, **options):
        common = ["--url", url, "--amqp", self.rabbitmq.url, "--secret", SECRET, "--pairs", self.folder / "pairs.json"]
        command = ["node", built("driver") / script, *common, *map(str, arguments)]
        return subprocess.run(command, env={"PATH": os.environ["PATH"]}, text=True, check=False, **options)

    def load(self, url, pid, *arguments):
        watched = [f"--watch={name}={getattr(self, name).process.pid}" for name in ("postgres", "rabbitmq", "redis")]
        return json.loads(
            self.drive("load.mjs", url, "--pid", pid, *watched, *arguments, stdout=subprocess.PIPE).stdout
        )


def wait_until_served(url):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError), DIRECT.open(url, timeout=5):
            return
        time.sleep(0.1)
    raise TimeoutError(f"{url} did not answer")
