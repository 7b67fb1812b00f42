"""Keeps a command's start from loading what our libraries would import only because it is installed."""

import contextlib
import importlib
import sys

_UNUSED_BY = {
    "dependency_injector.containers": ("fastapi", "fast_depends", "starlette", "werkzeug", "yaml"),
    "socketio": ("redis", "requests", "websocket", "aio_pika", "kombu", "kafka", "zmq"),
}


def import_lean(module: str) -> None:
    """Only for a process of our own: a host may want those integrations."""
    hidden = [name for name in _UNUSED_BY[module] if name not in sys.modules]
    # An entry of None makes an import fail as if the package were absent.
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    with contextlib.ExitStack() as restore:
        for name in hidden:
            restore.callback(sys.modules.pop, name)
        importlib.import_module(module)
