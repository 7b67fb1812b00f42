"""The machine-readable zone of ICAO Doc 9303: its five layouts, its check digits and its fields."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from itertools import cycle, zip_longest
from typing import Self

import attrs

from melmastoon_core.json_values import JsonObject

FILLER = "<"
UNREAD = "?"

_TYPES = {"P": "passport", "V": "visa", "I": "card", "A": "card", "C": "card"}
_NAME = "[A-Z]+(<[A-Z]+)*"
# What OCR confuses, for the places that allow only digits or only letters.
_TO_DIGITS = str.maketrans("OQDUILZASGTB", "000011245678")
_TO_LETTERS = str.maketrans("01245678", "OIZASGTB")
# No document is valid for longer, so a later expiry year belongs to the last century.
_LONGEST_VALIDITY_YEARS = 50


@attrs.frozen(kw_only=True)
class Layout:
    """Places count through the lines, joined. A check digit follows the number and each date."""

    name: str
    pattern: tuple[str, ...]
    """For each place: `a` a letter, `9` a digit, `x` either. Any may be a filler."""
    names: slice
    number: int
    nationality: int
    birth: int
    optional: slice
    composite: tuple[slice, ...] = ()
    """What the last check digit covers; it stands right after them. Visas have none."""

    @property
    def width(self) -> int:
        return len(self.pattern[0])

    @property
    def sex(self) -> int:
        return self.birth + 7

    @property
    def expiry(self) -> int:
        return self.birth + 8


def _two_lines(name: str, width: int, check_digits_at_end: int) -> Layout:
    end = 2 * width
    optional = "x" * (width - 28 - check_digits_at_end) + "9" * check_digits_at_end
    composite = (slice(width, width + 10), slice(width + 13, width + 20), slice(width + 21, end - 1))
    return Layout(
        name=name,
        pattern=("ax" + "a" * (width - 2), "xxxxxxxxx9aaa9999999a9999999" + optional),
        names=slice(5, width),
        number=width,
        nationality=width + 10,
        birth=width + 13,
        optional=slice(width + 28, end - check_digits_at_end),
        composite=composite if check_digits_at_end else (),
    )


TD1 = Layout(
    name="TD1",
    pattern=("axaaaxxxxxxxxx9" + "x" * 15, "9999999a9999999aaaxxxxxxxxxxx9", "a" * 30),
    names=slice(60, 90),
    number=5,
    nationality=45,
    birth=30,
    optional=slice(15, 30),
    composite=(slice(5, 30), slice(30, 37), slice(38, 45), slice(48, 59)),
)
TD2 = _two_lines("TD2", 36, 1)
TD3 = _two_lines("TD3", 44, 2)
MRV_A = _two_lines("MRV-A", 44, 0)
MRV_B = _two_lines("MRV-B", 36, 0)


def check_digit(text: str) -> str:
    values = (0 if character in (FILLER, UNREAD) else int(character, 36) for character in text)
    return str(sum(value * weight for value, weight in zip(values, cycle((7, 3, 1)))) % 10)


def has_blind_spot(one: str | None, other: str | None) -> bool:
    """Whether two readings differ in a place where no check digit could tell them apart."""
    pairs = zip_longest((one or "").replace(" ", FILLER), (other or one or "").replace(" ", FILLER), fillvalue=FILLER)
    return any(a != b and check_digit(a) == check_digit(b) for a, b in pairs)


@attrs.frozen
class Zone:
    layout: Layout
    text: str

    @classmethod
    def of(cls, read: Sequence[str]) -> Self | None:
        """The zone in lines as a reader gave them, or None if they have no zone's shape. No check digit guides this."""
        lines = [re.sub(r"[^A-Z0-9<]", UNREAD, "".join(line.upper().split())) for line in read]
        if len(lines) not in (2, 3) or min(map(len, lines)) < 3 or max(map(len, lines)) < 20:
            return None
        layout = layout_of(lines)
        return cls(layout, "".join(map(_fitted, lines, layout.pattern)))

    @property
    def lines(self) -> list[str]:
        width = self.layout.width
        return [self.text[start : start + width] for start in range(0, len(self.text), width)]

    @cached_property
    def checks(self) -> dict[str, bool]:
        layout, text = self.layout, self.text
        checked = {
            "documentNumber": self._number,
            "birthDate": text[layout.birth : layout.birth + 7],
            "expiryDate": text[layout.expiry : layout.expiry + 7],
        }
        if layout is TD3:
            personal = text[layout.optional.start : layout.optional.stop + 1]
            # An unused personal number may have a filler for its check digit.
            checked["personalNumber"] = personal if personal.strip(FILLER) else "0"
        if layout.composite:
            checked["composite"] = "".join(text[part] for part in layout.composite) + text[layout.composite[-1].stop]
        return {name: UNREAD not in part and check_digit(part[:-1]) == part[-1] for name, part in checked.items()}

    @property
    def valid(self) -> bool:
        return all(self.checks.values())

    @property
    def share_passed(self) -> float:
        return sum(self.checks.values()) / len(self.checks)

    @property
    def name_is_whole(self) -> bool:
        """Names have no check digit, but a letter taken for a filler, or the reverse, often breaks their form."""
        return re.fullmatch(rf"{_NAME}(<<{_NAME})?<*", self.text[self.layout.names]) is not None

    @property
    def plausibility(self) -> float:
        """From 0 to 1: how far this looks like a zone at all, rather than other print or a zone upside down."""
        layout, text = self.layout, self.text
        dates = (text[start : start + 6] for start in (layout.birth, layout.expiry))
        signs = [
            text[0] in _TYPES,
            FILLER * 2 in text[layout.names].rstrip(FILLER),
            text[layout.sex] in "FM",
            *(_date(digits, date.max) is not None for digits in dates),
            *(self.checks[name] for name in ("documentNumber", "birthDate", "expiryDate")),
        ]
        return sum(signs) / len(signs)

    def with_zeros(self) -> Self:
        """With each letter O after the first place of the number, and in the optional data, read as a zero."""
        text, number = list(self.text), self.layout.number
        for part in (slice(number + 1, number + 9), self.layout.optional):
            text[part] = self.text[part].replace("O", "0")
        return attrs.evolve(self, text="".join(text))

    def fields(self, today: date) -> JsonObject:
        layout, text = self.layout, self.text
        # Three fillers in a row end the name. Whatever follows them is a reader's noise.
        surname, _, given_names = text[layout.names].split(FILLER * 3)[0].partition(FILLER * 2)
        expiry = _date(text[layout.expiry : layout.expiry + 6], date(today.year + _LONGEST_VALIDITY_YEARS, 12, 31))
        birth = _date(text[layout.birth : layout.birth + 6], min(today, expiry or today))
        return {
            "documentType": _TYPES.get(text[0]),
            "issuingState": _country(text[2:5]),
            "documentNumber": _words(self._number[:-1]),
            "surname": _words(surname),
            "givenNames": _words(given_names),
            "birthDate": birth and birth.isoformat(),
            "expiryDate": expiry and expiry.isoformat(),
            "nationality": _country(text[layout.nationality : layout.nationality + 3]),
            "sex": {"F": "F", "M": "M", "X": "X", FILLER: "X"}.get(text[layout.sex]),
        }

    @property
    def _number(self) -> str:
        """With its check digit. On a card, a number of over nine characters goes on in the optional data."""
        number = self.text[self.layout.number : self.layout.number + 10]
        if number[-1] == FILLER and self.layout in (TD1, TD2):
            return number[:-1] + (self.text[self.layout.optional].split(FILLER)[0] or FILLER)
        return number


def layout_of(lines: Sequence[str]) -> Layout:
    if len(lines) == 3:
        return TD1
    wide = max(map(len, lines)) >= 40
    if lines[0].startswith("V"):
        return MRV_A if wide else MRV_B
    return TD3 if wide or lines[0].startswith("P") else TD2


def _fitted(line: str, pattern: str) -> str:
    """Readers miscount long runs of fillers, so the longest run takes up the difference in length."""
    missing = len(pattern) - len(line)
    if missing and (run := max(re.finditer("<{3,}", line), key=lambda found: len(found[0]), default=None)):
        line = line[: run.start()] + FILLER * max(len(run[0]) + missing, 3) + line[run.end() :]
    line = line.ljust(len(pattern), FILLER if line.endswith(FILLER) else UNREAD)
    return "".join(map(_as_kind, line, pattern))


def _as_kind(character: str, kind: str) -> str:
    if kind == "9" and character.isalpha():
        return digit if (digit := character.translate(_TO_DIGITS)).isdigit() else UNREAD
    if kind == "a" and character.isdigit():
        return letter if (letter := character.translate(_TO_LETTERS)).isalpha() else UNREAD
    return character


def _words(text: str) -> str | None:
    return None if UNREAD in text else " ".join(text.replace(FILLER, " ").split()) or None


def _country(code: str) -> str | None:
    # Germany's D is the only code of one letter, so an O there is a D.
    return "DEU" if code in ("D<<", "O<<") else code if code.isalpha() else None


def _date(digits: str, latest: date) -> date | None:
    """The zone omits the century, so this is the last such date up to `latest`."""
    if not digits.isdigit():
        return None
    year, month, day = latest.year // 100 * 100 + int(digits[:2]), int(digits[2:4]), int(digits[4:])
    if (year, month, day) > (latest.year, latest.month, latest.day):
        year -= 100
    try:
        return date(year, month, day)
    except ValueError:
        return None
