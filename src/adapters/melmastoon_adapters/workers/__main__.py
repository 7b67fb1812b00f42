"""A worker process. It runs one call at a time, and ends when its parent closes the pipe or dies."""

import inspect
import os
import pickle
import pkgutil
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from typing import Any

from melmastoon_adapters.workers.frames import HEADER, Frame, framed
from melmastoon_core.errors import MelmastoonError
from melmastoon_core.inference.models import AttemptFailed


def main() -> None:
    # Ctrl-C reaches the whole process group, but the parent decides when a call ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(5)  # Chat comes before a solver.
    # Native libraries print, and must not print into the pipe.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_calls, args=(calls,), daemon=True).start()
    while True:
        for reply in _replies(calls.get()):
            replies.write(reply)
            replies.flush()


def _read_calls(calls: "queue.SimpleQueue[bytes]") -> None:
    while header := sys.stdin.buffer.read(HEADER.size):
        calls.put(sys.stdin.buffer.read(HEADER.unpack(header)[0]))
    os._exit(0)


def _replies(call: bytes) -> Iterator[bytes]:
    try:
        function, args, kwargs = pickle.loads(call)
        result: Any = pkgutil.resolve_name(function)(*args, **kwargs)
        if inspect.isgenerator(result):
            try:
                while True:
                    yield framed((Frame.ITEM, next(result)))
            except StopIteration as end:
                result = end.value
        yield framed((Frame.RESULT, result))
    except (MelmastoonError, AttemptFailed, ModuleNotFoundError) as error:
        yield framed((Frame.ERROR, error))
    except Exception:
        yield framed((Frame.ERROR, RuntimeError(f"In a worker process:\n{traceback.format_exc()}")))


if __name__ == "__main__":
    main()
