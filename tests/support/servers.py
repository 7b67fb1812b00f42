"""Private PostgreSQL, Redis and RabbitMQ servers on free loopback ports, installed from conda-forge on first use."""

import asyncio
import contextlib
import getpass
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from filelock import FileLock

PACKAGES = ["postgresql >=15,<19", "redis-server >=7", "rabbitmq-server >=4,<5"]
# Not under the home folder: PostgreSQL refuses to run as root, and `nobody` must be able to read it.
PROGRAMS = Path(tempfile.gettempdir()) / f"melmastoon-servers-{getpass.getuser()}"
_LOOPBACK_ONLY = "-kernel inet_dist_use_interface {127,0,0,1}"
AS_UNPRIVILEGED = {"user": "nobody"} if os.geteuid() == 0 else {}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def programs():
    with FileLock(f"{PROGRAMS}.lock"):
        if not (PROGRAMS / "complete").exists():
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, _install()).result()
            (PROGRAMS / "complete").touch()
    return PROGRAMS / "bin"


async def _install():
    import rattler

    records = await rattler.solve(["conda-forge"], PACKAGES, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target_prefix=PROGRAMS, show_progress=False)


class Server:
    """Use it in `with`. It can be stopped, killed and started again on the same port and data."""

    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"melmastoon-{type(self).__name__.lower()}-"))
        self.bin = programs()
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self.process = self.launch(stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=self.folder)
        deadline = time.monotonic() + 120
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.05)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(60)

    def kill(self):
        if self.process and self.process.poll() is None:
            family = [psutil.Process(self.process.pid), *psutil.Process(self.process.pid).children(recursive=True)]
            for member in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
            self.process.wait()
            while any(_runs(member) for member in family):
                time.sleep(0.01)

    def answers(self, greeting):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=2) as link:
            link.sendall(greeting)
            return link.recv(64)
        return b""


def _runs(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Postgres(Server):
    stop_signal = signal.SIGINT

    def __init__(self):
        super().__init__()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        if AS_UNPRIVILEGED:
            shutil.chown(self.folder, "nobody")
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        initdb = [self.bin / "initdb", *options, self.folder / "data"]
        subprocess.run(initdb, check=True, capture_output=True, cwd=self.folder, **AS_UNPRIVILEGED)

    def launch(self, **streams):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-c", "max_connections=200"]
        return subprocess.Popen([self.bin / "postgres", "-D", "data", *options], **streams, **AS_UNPRIVILEGED)

    def is_ready(self):
        probe = [self.bin / "pg_isready", "--quiet", "-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres"]
        return subprocess.run(probe, check=False).returncode == 0


class Redis(Server):
    def __init__(self):
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}"

    def launch(self, **streams):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        return subprocess.Popen([self.bin / "redis-server", *options], **streams)

    def is_ready(self):
        return self.answers(b"PING\r\n").startswith(b"+PONG")


class RabbitMq(Server):
    def __init__(self, erlang_options="+S 1:1 +SDcpu 1:1"):
        """With one scheduler by default: several wait for each other, for minutes on a loaded machine."""
        super().__init__()
        self.url = f"amqp://guest:guest@127.0.0.1:{self.port}/"
        epmd_port = str(free_port())
        self.environment = {
            "PATH": f"{self.bin}{os.pathsep}{os.defpath}",
            "HOME": str(self.folder),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": epmd_port,
            "RABBITMQ_NODENAME": f"rabbit{self.port}@localhost",
            "RABBITMQ_NODE_IP_ADDRESS": "127.0.0.1",
            "RABBITMQ_NODE_PORT": str(self.port),
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_MNESIA_BASE": str(self.folder / "data"),
            "RABBITMQ_LOG_BASE": str(self.folder / "log"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "plugins"),
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.conf"),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": f"{_LOOPBACK_ONLY} -start_epmd false {erlang_options}",
            "RABBITMQ_CTL_ERL_ARGS": _LOOPBACK_ONLY,
        }
        (self.folder / "rabbitmq.conf").write_text("loopback_users.guest = true\n")
        self.epmd = subprocess.Popen([self.bin / "epmd", "-port", epmd_port], env=self.environment)

    def __exit__(self, *_):
        super().__exit__()
        self.epmd.kill()
        self.epmd.wait()

    def launch(self, **streams):
        return subprocess.Popen([self._script("rabbitmq-server")], env=self.environment, **streams)

    def is_ready(self):
        return bool(self.answers(b"AMQP\x00\x00\x09\x01"))

    def control(self, *arguments):
        """Runs rabbitmqctl."""
        command = [self._script("rabbitmqctl"), "--quiet", *arguments]
        return subprocess.run(command, env=self.environment, check=True, capture_output=True, text=True).stdout

    def _script(self, name):
        return PROGRAMS / "lib" / "rabbitmq" / "sbin" / name
