"""How long the import and the server's start take, and how much memory the ready server holds. Medians of five."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psutil

from tests.support.process import ServerProcess

IMPORT = "import time; t = time.perf_counter(); from melmastoon import Melmastoon; print(time.perf_counter() - t)"


def start(folder):
    began = time.perf_counter()
    with ServerProcess(folder, MELMASTOON_EMBEDDINGS_MODEL="") as server:
        seconds = time.perf_counter() - began
        httpx.get(f"{server.url}/readyz", trust_env=False).raise_for_status()
        return seconds, psutil.Process(server.process.pid).memory_info().rss / 2**20


imports = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(5)]
print(f"from melmastoon import Melmastoon: {statistics.median(imports) * 1000:.0f} ms")
with tempfile.TemporaryDirectory() as scratch:
    folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in range(5)]
    for store in ("new", "existing"):
        seconds, megabytes = map(statistics.median, zip(*map(start, folders), strict=True))
        print(f"Ready, {store} store: {seconds:.2f} s, {megabytes:.0f} MB resident")
