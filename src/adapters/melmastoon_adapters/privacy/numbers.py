"""Sorts runs of digits into cards, phones, accounts and documents, and leaves dates, prices and rooms alone."""

import re
from collections.abc import Iterator

from melmastoon_adapters.privacy import phones
from melmastoon_adapters.privacy.cues import NOT_PERSONAL, cue_before
from melmastoon_adapters.privacy.spans import Kind, Span, merged

_DAY, _MONTH, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:0?\d|1[0-2])", r"(?:1[349]|20)\d\d"
# Years of the solar and lunar Hijri calendars too. Digits joined on either side make it something longer.
_DATE_OR_TIME = re.compile(
    rf"(?=\d)(?<![\d+])(?<!\d[-./])(?:{_YEAR}([-./]){_MONTH}\1{_DAY}|{_DAY}([-./]){_DAY}\2{_YEAR}"
    rf"|{_DAY}/{_DAY}(?:/\d\d)?)(?![-./]?\d)"
    rf"|(?=\d)(?<![\d+])(?:{_YEAR}-\d\d-\d\d[-/]{_YEAR}-\d\d-\d\d|\d\d[./]\d\d[./]{_YEAR}-\d\d[./]\d\d[./]{_YEAR}"
    r"|[0-2]?\d:[0-5]\d(?::\d\d(?:\.\d+)?)?|[0-2]?\d\.[0-5]\d ?- ?[0-2]?\d\.[0-5]\d(?!\.\d))(?!\d)"
)
_UUID = re.compile(r"(?<![0-9a-f])[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_RUN = re.compile(r"(?:\(?\+ ?|\()?\d++(?:(?:[-./]|  ?| - |[- ]?\(|\)[-. ]?)\d++)*+", re.ASCII)
_GROUP = re.compile(r"\d+", re.ASCII)
_EXTENSION = re.compile(r" ?(?:x|ext\.? ?)\d{1,6}\b")
_CURRENCY = r"[$€£¥؋﷼₹]|\b(?:USD|EUR|GBP|AFN|Afs|AED|SAR|IRR|PKR|Rs|TJS|UZS|XOF|XAF|MAD|EGP|IDR|VND)\b"
_FIGURE = r"\+?(?:[1-9]\d{0,2}(?:[ .]\d{3})+|0)(?:\.\d+)?|[1-9]\d*(?:\.\d+)?|\+[1-9]\d{0,8}(?:\.\d+)?"
_MONEY_BEFORE = re.compile(rf"(?:{_CURRENCY})\.? ?$")
_MONEY_AFTER = re.compile(
    rf"(?:,\d\d)? ?(?:{_CURRENCY}|%|(?i:dollars?|euros?|afghanis?|rials?|riyals?|tomans?|dirhams?|rupees?|francs?)\b"
    r"|افغان[یيۍ]|ر[یي]ال|تومان|درهم|د[یي]نار|دالر|دولار|[یي]ورو)(?! ?\d)"
)
_AMOUNT = re.compile(rf"(?:{_FIGURE})(?: ?[-/] ?(?:{_FIGURE}))?")
# Numbers known by their form: American, Afghan, Pakistani and Emirati.
_NATIONAL_ID = re.compile(r"\d{3}-\d\d-\d{4}|\d{4}-\d{4}-\d{5}|\d{5}-\d{7}-\d|784-\d{4}-\d{7}-\d")
_CARD_SHAPE = re.compile(r"\d{12,19}|\d{4}([-.]|  ?| - )(?:\d{6}\1\d{4,5}|\d{4}\1\d{4}(?:\1\d{1,4}){0,2})")
_FOUR_DIGIT_CELLS = re.compile(r"(?<!\d)\d{4}(?:[\t\r\n]{1,4}\d{4}(?!\d))++")
_CODE = re.compile(r"(?<![A-Za-z\d])(?:[A-Z]{1,3} (?=\d{6}))?(?=[A-Za-z-]{0,8}\d)[A-Za-z\d]++(?:-[A-Za-z\d]++)*+")
_LISTED = re.compile(r"(?:[,;،] ?|,? (?:and|or|et|ou|و|او|یا) )([A-Z]{0,3}\d[A-Z\d]{5,19}+)(?![^\W_]|[-./]\d)")
_CUED = (Kind.DOCUMENT, Kind.ACCOUNT)
_MIN_CUED_DIGITS = 5
_MAX_CUED_CHARS = 34
_DOUBLED = str.maketrans("0123456789", "0246813579")


def without_dates(text: str) -> str:
    """Of the same length. A date beside a number would otherwise be read as part of it."""
    for pattern in (_UUID, _DATE_OR_TIME):
        text = pattern.sub(lambda found: "~" * len(found[0]), text)
    return text


def find_numbers(text: str) -> Iterator[Span]:
    found = {span.start: span for span in merged(list(_each_by_itself(text)))}
    for span in found.values():
        yield span
        # A cue covers a whole list, as in `passports P01234567 and P07654321`.
        while (listed := _LISTED.match(text, span.end)) and listed.start(1) not in found:
            if not _is_like(text, span, *listed.span(1)):
                break
            yield (span := Span(span.type, *listed.span(1)))


def _is_like(text: str, earlier: Span, start: int, end: int) -> bool:
    if not text[start:end].isdigit():
        return earlier.type is Kind.DOCUMENT
    same_form = text[earlier.start : earlier.end].isdigit() and end - start == earlier.end - earlier.start
    return same_form and not _is_amount(text, start, end)


def _each_by_itself(text: str) -> Iterator[Span]:
    for code in _CODE.finditer(text):
        written = code[0]
        if (
            6 <= len(written) <= _MAX_CUED_CHARS
            and sum(map(str.isdigit, written)) >= 3
            and written.lower() != written.upper()
        ):
            cue = cue_before(text, code.start())
            if cue in _CUED and (written.isupper() or sum(map(str.isdigit, written)) >= _MIN_CUED_DIGITS):
                yield Span(Kind(cue), *code.span())
    for run in _RUN.finditer(text):
        if len(run[0]) >= _MIN_CUED_DIGITS:
            yield from _in_run(text, *run.span())


def _in_run(text: str, start: int, end: int) -> Iterator[Span]:
    groups = list(_GROUP.finditer(text, start, end))
    if text[start] == "(" and ")" not in text[start:end]:
        start += 1
    if whole := _judged(text, start, end, [group[0] for group in groups]):
        yield whole
        return
    # It may be several numbers in a row, or a number with a count beside it.
    at = 0
    while at < len(groups) - 1 or (at and at < len(groups)):
        span, taken = _starting_at(text, groups[at : at + 7], start if at == 0 else groups[at].start())
        if span:
            yield span
        at += taken


def _starting_at(text: str, groups: list[re.Match[str]], start: int) -> tuple[Span | None, int]:
    first = groups[0][0]
    joined_by = text[start - 1] if text[start - 2 : start - 1].isdigit() else None
    if joined_by == "." or (joined_by in ("-", "/") and len(first) != 4 and len(first) < 9):
        return None, 1
    if len(first) == 4 or len(first) >= 13:
        for size in (4, 5, 3, 1):
            if size <= len(groups) and _is_card(text[groups[0].start() : groups[size - 1].end()], None, 13):
                return Span(Kind.CARD, groups[0].start(), groups[size - 1].end()), size
    international = "+" in text[start : groups[0].start()] or first.startswith("00")
    if text[start - 1 : start] != "." and (international or (first[0] == "0" and len(first) > 1)):
        digits = 0
        for size, group in enumerate(groups, 1):
            digits += len(group[0])
            if digits >= (11 if international else 10):
                span = _judged(text, start, group.end(), [each[0] for each in groups[:size]])
                return span, size if span else 1
    for size in (3, 1):
        number = text[start : groups[min(size, len(groups)) - 1].end()]
        if size <= len(groups) and len(number) >= 10 and " " not in number:
            return _judged(text, start, start + len(number), [each[0] for each in groups[:size]]), size
    return None, 1


def _judged(text: str, start: int, end: int, groups: list[str]) -> Span | None:
    number = text[start:end]
    if len(number) > _MAX_CUED_CHARS or sum(map(len, groups)) < _MIN_CUED_DIGITS:
        return None
    if _is_amount(text, start, end):
        return None
    if _NATIONAL_ID.fullmatch(number):
        return Span(Kind.DOCUMENT, start, end)
    before, extension = text[max(0, start - 2) : start], _EXTENSION.match(text, end)
    after = "" if extension else text[end : end + 1]
    in_code = number[0].isdigit() and any(c.isascii() and c.isalpha() for c in before[-1:] + after)
    cue = cue_before(text, start)
    if in_code and cue is None and before[-1:].isalpha():
        cue = cue_before(text[max(0, start - 12) : start] + " ", min(start, 12) + 1)  # As in `Tel0701234567`.
    if in_code and cue is None:
        return None
    if _is_card(number, cue, 12):
        return Span(Kind.CARD, start, end)
    if cue in _CUED and "+" not in number and not (len(groups) == 2 and "." in number):
        return Span(Kind(cue), start, end)
    if phones.is_phone(number, groups, cue):
        return Span(Kind.PHONE, start, extension.end() if extension else end)
    return None


def _is_amount(text: str, start: int, end: int) -> bool:
    """The currency beside a number may be another number's, so one that no price looks like is still judged."""
    if not (_MONEY_BEFORE.search(text, max(0, start - 5), start) or _MONEY_AFTER.match(text, end)):
        return False
    return bool(_AMOUNT.fullmatch(text, start, end)) and not _is_card(text[start:end], None, 15)


def find_cards_in_cells(text: str) -> Iterator[Span]:
    """Pasted from a form's four boxes. A longer row or column is one of rooms or prices."""
    for found in _FOUR_DIGIT_CELLS.finditer(text):
        cells = found[0].split()
        if len(cells) == 4 and "2221" <= cells[0] <= "6999" and _is_card("".join(cells), None, 16):
            yield Span(Kind.CARD, *found.span())


def _is_card(number: str, cue: str | None, least: int) -> bool:
    """After the word `card`, a number with a slip in it is still a card's."""
    digits = "".join(_GROUP.findall(number))
    if not least <= len(digits) <= 19:
        return False
    if cue == Kind.CARD and "+" not in number:
        return True
    if not _CARD_SHAPE.fullmatch(number) or cue == Kind.PHONE or (cue == NOT_PERSONAL and len(digits) < 15):
        return False
    # Thirteen digits that start with 1 are a time in milliseconds, and one in ten of those passes the check.
    if len(digits) < 15 and digits[0] in "01":
        return False
    return sum(map(int, digits[-1::-2] + digits[-2::-2].translate(_DOUBLED))) % 10 == 0
