"""What a cell may mean. Where that depends on a convention, each function gives the meaning under each."""

import re
import unicodedata
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from melmastoon_adapters.tables.columns import Kind

# By convention, such as `day-first`. SURE holds a meaning that needs none; empty means that the cell is unreadable.
Meanings = dict[str, Any]
SURE = ""

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+")
_CLOCK_AFTER_DATE = re.compile(
    r"(?:t|,?\s+)(\d{1,2}:\d\d)(?::([0-5]\d)(?:\.\d+)?)?\s*([ap]m)?\s*(?:z|utc|([+-]\d\d(?::?\d\d)?))?$"
)
_CLOCK = re.compile(r"(?:\d{4}-\d\d-\d\d[t ])?(\d{1,2})(?:[:.h](\d\d)(?::\d\d)?|h)?\s*(?:([ap])\.?m\.?)?")
_SERIAL_ZERO = date(1899, 12, 30)
_YEARS = range(1950, 2200)
_NUMBER = {
    convention: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|[1-9]\d?(?:,\d\d)+[{group}]\d{{3}})"
        rf"(?:[{mark}]\d*)?(?:e[+-]?\d\d?)?"
    )
    for convention, mark, group in [("point", ".", ","), ("comma", ",", ".")]
}
_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'", "٫": ".", "٬": "'"})
_CURRENCY_CODE = re.compile(r"^[A-Z]{3}\s*|\s*[A-Z]{3}$")
_FLAGS = dict.fromkeys(["true", "yes", "y", "t", "x", "1", "1.0", "on", "✓", "بله"], True) | dict.fromkeys(
    ["false", "no", "n", "f", "0", "0.0", "off", "خیر"], False
)


def _typed(cell: Any) -> str:
    return unicodedata.normalize("NFKC", str(cell)).translate(_SIGNS).strip()


def text(cell: Any) -> Meanings:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return {SURE: unicodedata.normalize("NFC", str(cell)).replace("\0", "").strip()}


def flag(cell: Any) -> Meanings:
    value = _FLAGS.get(_typed(cell).casefold())
    return {} if value is None else {SURE: value}


def _decimals(cell: Any) -> dict[str, Decimal]:
    if not isinstance(cell, str):
        # A sheet holds 15 digits: what follows them is binary noise.
        return {SURE: Decimal(f"{cell:.15g}")} if type(cell) in (int, float) else {}
    typed = "".join(each for each in _typed(cell) if unicodedata.category(each) != "Sc").strip().lower()
    factor = Decimal(1)
    if typed.endswith("%"):
        typed, factor = typed[:-1].strip(), Decimal("0.01")
    if signed := re.fullmatch(r"\((.*)\)|-(.*)|(.*)-", typed):
        typed, factor = signed[signed.lastindex or 0].strip(), -factor
    typed = typed.removeprefix("+")
    if len(typed) > 40 or not re.match(r"[.,]?\d", typed):
        return {}
    digits = {"point": re.sub("[, ']", "", typed), "comma": re.sub("[. ']", "", typed).replace(",", ".")}
    found = {name: Decimal(digits[name]) * factor for name, shape in _NUMBER.items() if shape.fullmatch(typed)}
    return _merged(found)


def _merged(found: Meanings) -> Meanings:
    values = list(found.values())
    return {SURE: values[0]} if len(values) == 2 and values[0] == values[1] else found


def number(cell: Any) -> Meanings:
    return {name: float(value) for name, value in _decimals(cell).items()}


def integer(cell: Any) -> Meanings:
    return {name: int(value) for name, value in _decimals(cell).items() if value == int(value)}


def money(cell: Any) -> Meanings:
    amount = _CURRENCY_CODE.sub("", cell) if isinstance(cell, str) else cell
    return {name: f"{value:f}" for name, value in _decimals(amount).items()}


def day(cell: Any) -> Meanings:
    if isinstance(cell, date):
        return {SURE: cell.isoformat()[:10]}
    typed = _CLOCK_AFTER_DATE.sub("", _WEEKDAY.sub("", _typed(cell).casefold()[:60]))
    if re.fullmatch(r"\d{5}(\.\d+)?", typed):
        serial = _SERIAL_ZERO + timedelta(int(typed[:5]))
        return _dated(SURE, serial.year, serial.month, serial.day)
    if re.fullmatch(r"\d{8}", typed):
        return _dated(SURE, int(typed[:4]), int(typed[4:6]), int(typed[6:]))
    parts = re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", typed))
    numbers = [int(part) for part in parts if part.isdecimal()]
    words = [part for part in parts if not part.isdecimal()]
    if len(parts) != 3 or len(words) > 1:
        return {}
    year_first = len(parts[0]) == 4 and parts[0].isdecimal()
    year = numbers[0] if year_first else numbers[-1] + (2000 if len(parts[2]) == 2 else 0)
    rest = numbers[1:] if year_first else numbers[:-1]
    if words:
        months = [index for index, name in enumerate(_MONTHS, 1) if len(words[0]) > 2 and name.startswith(words[0])]
        return _dated(SURE, year, months[0], rest[0]) if months else {}
    if year_first:
        return _dated(SURE, year, *rest)
    day_first = _dated("day-first", year, *reversed(rest))
    # Nobody writes the month first with dots.
    if "." in typed and day_first:
        return {SURE: day_first["day-first"]}
    return _merged(day_first | _dated("month-first", year, *rest))


def _dated(convention: str, *parts: int) -> Meanings:
    try:
        return {convention: date(*parts).isoformat()} if parts[0] in _YEARS else {}
    except (ValueError, OverflowError):
        return {}


def clock(cell: Any) -> Meanings:
    if isinstance(cell, datetime | time):
        return _clock_at(cell.hour * 60 + cell.minute + cell.second / 60)
    if isinstance(cell, timedelta):
        return _clock_at(cell.total_seconds() / 60)
    if isinstance(cell, float) and not cell.is_integer():
        # 8.5 may be half past or ten to: only a fraction of a day is sure.
        return _clock_at(cell * 1440) if 0 < cell < 1 else {}
    typed = _typed(text(cell)[SURE]).casefold()
    if re.fullmatch(r"0\.(?:\d|\d{3,})", typed):
        return _clock_at(float(typed) * 1440)
    found = _CLOCK.fullmatch(re.sub(r"^(\d\d)(\d\d)$", r"\1:\2", typed))
    if not found:
        return {}
    hour, minute = int(found[1]), int(found[2] or 0)
    if minute > 59 or hour > (12 if found[3] else 47):
        return {}
    if found[3]:
        hour = hour % 12 + (12 if found[3] == "p" else 0)
    return _clock_at(hour * 60 + minute)


def moment(cell: Any) -> Meanings:
    if re.fullmatch(r"\d{5}\.\d+", str(cell)):
        cell = datetime.combine(_SERIAL_ZERO, time()) + timedelta(seconds=round(float(cell) * 86400))
    if isinstance(cell, datetime):
        cell = cell.isoformat()
    found = _CLOCK_AFTER_DATE.search(_typed(cell).casefold()[:60])
    if not found or not (minute := clock(found[1] + (found[3] or ""))):
        return {}
    at = f"{minute[SURE]}:{found[2] or '00'}{found[4] or 'Z'}"
    try:
        return {name: datetime.fromisoformat(f"{on}T{at}").isoformat() for name, on in day(cell).items()}
    except ValueError:
        return {}


def _clock_at(minutes: float) -> Meanings:
    return {SURE: "{:02}:{:02}".format(*divmod(round(minutes), 60))} if minutes >= 0 else {}


# Each kind's reader, and what to ask for when it finds no meaning.
KINDS: dict[Kind, tuple[Callable[[Any], Meanings], str]] = {
    "text": (text, "text"),
    "integer": (integer, "a whole number, such as 12"),
    "number": (number, "a number, such as 12.5"),
    "money": (money, "an amount, such as 120.50"),
    "date": (day, "a Gregorian date, such as 2024-01-31"),
    "time": (clock, "a time, such as 14:30"),
    "moment": (moment, "a date and time, such as 2024-01-31 14:30"),
    "flag": (flag, "yes or no"),
}
