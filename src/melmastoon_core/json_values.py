"""Plain JSON data, as the core passes it around."""

import re
from typing import Any, Protocol

JsonObject = dict[str, Any]

MAX_NESTING = 64

# PostgreSQL refuses NUL in text, and UTF-8 cannot hold half a surrogate pair.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Json(Protocol):
    def dumps(self, value: Any) -> bytes:
        """Compact UTF-8 with sorted keys, so equal values give equal bytes. Raises InvalidInput for other types."""

    def loads(self, data: bytes | str) -> Any:
        """Raises Malformed, or TooLarge past MAX_NESTING."""


def is_storable(text: str) -> bool:
    return "\x00" not in text if text.isascii() else _UNSTORABLE.search(text) is None


def storable(text: str) -> str:
    """The text with U+FFFD in place of each character that no database can keep."""
    return text if is_storable(text) else _UNSTORABLE.sub("\ufffd", text)


def lookup(value: Any, path: str) -> Any:
    """What lies at a dotted path such as `inputs.guest.tier`, or None."""
    for key in path.split("."):
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            return None
    return value
