"""What passes between a pool and its worker: a length, then a pickle. Both ends are this program."""

import pickle
import struct
from enum import IntEnum
from typing import Any

HEADER = struct.Struct("<Q")


class Frame(IntEnum):
    ITEM = 0
    RESULT = 1
    ERROR = 2


def framed(value: Any) -> bytes:
    body = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return HEADER.pack(len(body)) + body
