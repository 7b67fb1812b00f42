"""What the tests of the worker pool run in a worker."""

import os
import time

from melmastoon_core.errors import InvalidInput


def pid():
    print("a library that prints must not break the pipe")
    return os.getpid()


def count(to):
    yield from range(to)
    return "done"


def crash():
    os.abort()


def hang():
    yield os.getpid()
    time.sleep(600)


def refuse():
    raise InvalidInput.at("inputs.rooms", "is empty")
