"""The server's log: a JSON object a line. A host that embeds the library keeps its own logging."""

import logging
import re
from datetime import UTC, datetime

import orjson

from melmastoon_adapters.codec import camel, iso

_STANDARD_FIELDS = frozenset([*vars(logging.makeLogRecord({})), "message", "taskName"])
# The specification puts the chat token in the query string, and a library's error may quote a URL.
_SECRET = re.compile(r"eyJ[\w.-]{8,}|(?<=token=)[^&\s\"'\\]+|(?<=code=)[\w-]{20,}|(?<=://)[^/\s:@\"]*:[^/\s@\"]+(?=@)")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": iso(datetime.fromtimestamp(record.created, UTC)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": record.getMessage(),
            **{camel(name): value for name, value in vars(record).items() if name not in _STANDARD_FIELDS},
        }
        if record.exc_info:
            line["error"] = self.formatException(record.exc_info)
        return _SECRET.sub("[hidden]", orjson.dumps(line, default=str).decode())


def log_to_stderr(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("melmastoon", "melmastoon_adapters", "melmastoon_core"):
        logging.getLogger(package).setLevel(level.upper())
