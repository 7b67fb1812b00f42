"""Finds personal data that has a form: addresses on the net, and numbers of phones, cards, banks and documents.

Every pattern does bounded work at each position, and text with no `@` and no long number meets none of them.
"""

import functools
import ipaddress
import re
import string
import unicodedata
from collections.abc import Callable, Iterator

from melmastoon_adapters.privacy.escapes import Unescaped, has_escapes
from melmastoon_adapters.privacy.spans import Kind, Span, merged, replaced

__all__ = ["Kind", "Span", "find_personal_data"]

# A text's shape has 0 for each digit and A for each capital. Searching that is several times faster.
_SHAPE = bytes.maketrans((string.digits + string.ascii_uppercase).encode(), b"0" * 10 + b"A" * 26)
_LONG_NUMBER = re.compile(rb"0(?:[-./ ()A]{0,3}+0){3,}+")
_CELLS = re.compile(rb"0000(?:(?:[\t\r\n]|\\[nrt]){1,2}0000){3}")
_COLONS = re.compile(rb":(?:[0Aa-f]{1,4}:[0Aa-f]{1,4})?:")
_HARMLESS = frozenset({b"0000", b"0000-00-00", b"0000-00-00A00", b"00.00", b"000.00", b"0000.00"})
# Other scripts' digits, the spaces and dashes of typesetting, direction marks, and full-width signs.
_UNUSUAL = re.compile(r"[^\D0-9]|[\xa0\u2007\u2009\u202f\u200e\u200f\u202a-\u202e\u2066-\u2069\u2010-\u2013\u2212＠＋]")
_ESCAPE = re.compile(r"\\[\\nrt]")

_DOMAIN = re.compile(r"@(?:[^\W_][\w-]{0,62}+\.){1,8}(?:xn--[a-z\d-]{2,59}|[A-Za-z]{2,24}|[^\W\d_]{2,24})")
_MAILBOX_REVERSED = re.compile(r"[A-Za-z\d._%+'À-ɏ-]{1,64}|[\w.+-]{1,64}")
_IBAN_START = re.compile(r"(?<![A-Za-z\d])[A-Za-z]{2}\d\d(?=[ -]{0,2}[A-Za-z\d]{4})")
_IBAN_PART = re.compile(r"[ -]{0,2}([A-Za-z\d]{1,30})(?![A-Za-z\d])")
_IPV4 = re.compile(r"(?<![A-Za-z\d])(?<!\d\.)\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)")
_IPV6 = re.compile(r"(?<![A-Za-z\d])(?:[\dA-Fa-f]{0,4}:){2,7}(?:\d{1,3}(?:\.\d{1,3}){3}|[\dA-Fa-f]{0,4})(?![A-Za-z\d])")
_VERSION = re.compile(r"(?:version|firmware|build|release|section):? $", re.IGNORECASE)
_MACHINE_LINE = re.compile(r"(?<![A-Z\d<])[A-Z\d<]{30,44}(?![A-Z\d<])")


def find_personal_data(text: str) -> list[Span]:
    """In order, and not overlapping."""
    if has_escapes(text):
        unescaped = Unescaped(text)
        return [unescaped.as_written(span) for span in _find(unescaped.text)]
    return _find(text)


def _find(text: str) -> list[Span]:
    if not text.isascii():
        text = _UNUSUAL.sub(_usual, text)
    finders: list[Callable[[str], Iterator[Span]]] = []
    if "@" in text:
        finders.append(_emails)
    if "<" in text:
        finders.append(_machine_lines)
    shape = text.encode("ascii", "replace").translate(_SHAPE)
    if _COLONS.search(shape):
        finders.append(_ipv6)
    if _CELLS.search(shape):
        finders.append(_cards_in_cells)
    if not _HARMLESS.issuperset(_LONG_NUMBER.findall(shape)):
        finders += (_ibans, _ipv4, _numbers)
    if not finders:
        return []
    # In JSON inside a prompt, the `n` of a line break would pass for the start of the next word.
    text = _ESCAPE.sub("\n\n", text)
    spans: list[Span] = []
    for finder in finders:
        if found := merged(list(finder(text))):
            spans += found
            text = replaced(text, found, lambda span: "~" * (span.end - span.start))
    return merged(spans)


def _usual(found: re.Match[str]) -> str:
    char = found[0]
    if char.isdecimal():
        return str(unicodedata.decimal(char))
    return {"＠": "@", "＋": "+"}.get(char) or ("-" if unicodedata.category(char) in ("Pd", "Sm") else " ")


def _emails(text: str) -> Iterator[Span]:
    for domain in _DOMAIN.finditer(text):
        at = domain.start()
        mailbox = _MAILBOX_REVERSED.match(text[max(0, at - 64) : at][::-1])
        if mailbox and (size := len(mailbox[0].rstrip(".'-"))):
            yield Span(Kind.EMAIL, at - size, domain.end())


def _machine_lines(text: str) -> Iterator[Span]:
    """The lines at the foot of a passport or an identity card."""
    for line in _MACHINE_LINE.finditer(text):
        if "<" in line[0] and line[0].strip("<"):
            yield Span(Kind.DOCUMENT, *line.span())


def _ibans(text: str) -> Iterator[Span]:
    for start in _IBAN_START.finditer(text):
        account, end = "", start.end()
        while len(account) < 30 and (part := _IBAN_PART.match(text, end)):
            account, end = account + part[1], part.end()
            if 11 <= len(account) <= 30 and _is_iban(start[0] + account):
                yield Span(Kind.IBAN, start.start(), end)
                break


def _is_iban(candidate: str) -> bool:
    """With the country's own length and layout. The check digits are not asked: a slip leaves it a guest's account."""
    if layout := _iban_layout(candidate[:2].upper()):
        return bool(layout.fullmatch(candidate[4:].upper()))
    from stdnum import iban

    # Iran and much of Africa use the form without being in the register.
    return len(candidate) >= 22 and candidate[6:].isdigit() and iban.calc_check_digits(candidate) == candidate[2:4]


@functools.cache
def _iban_layout(country: str) -> re.Pattern[str] | None:
    from stdnum import numdb

    fields = re.findall(r"(\d+)!([nac])", numdb.get("iban").info(country)[0][1].get("bban", ""))
    classes = {"n": r"\d", "a": "[A-Z]", "c": r"[A-Z\d]"}
    return re.compile("".join(f"{classes[kind]}{{{n}}}" for n, kind in fields)) if fields else None


def _ipv4(text: str) -> Iterator[Span]:
    for found in _IPV4.finditer(text):
        start = found.start()
        if _is_address(found[0]) and not _VERSION.search(text, max(0, start - 10), start):
            yield Span(Kind.IP, *found.span())


def _ipv6(text: str) -> Iterator[Span]:
    for found in _IPV6.finditer(text):
        if len(found[0]) > 5 and any(map(str.isdigit, found[0])) and _is_address(found[0]):
            yield Span(Kind.IP, *found.span())


def _is_address(written: str) -> bool:
    try:
        ipaddress.ip_address(written)
    except ValueError:
        return False
    return True


def _cards_in_cells(text: str) -> Iterator[Span]:
    from melmastoon_adapters.privacy.numbers import find_cards_in_cells

    return find_cards_in_cells(text)


def _numbers(text: str) -> Iterator[Span]:
    from melmastoon_adapters.privacy.numbers import find_numbers, without_dates  # Its patterns take time to compile.

    return find_numbers(without_dates(text))
