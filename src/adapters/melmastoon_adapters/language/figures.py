"""Finds the dates, times, amounts and other numbers in a text, whatever its digits and month names."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cache

import attrs
from babel.dates import get_day_names, get_month_names
from babel.numbers import list_currencies

from melmastoon_adapters.language.local_formats import SOLAR_MONTHS
from melmastoon_adapters.language.spelling import any_of, folded, wording

SOLAR = 100
"""Added to the number of a Solar Hijri month, so that it equals no Gregorian one."""

Day = tuple[int | None, int | None, int | None]
"""Year, month and day, each None where the text leaves it out."""

_NUMBER = r"(?<!\d)(?:\d{1,3}(?:[ ,.']\d{3}(?!\d)){1,6}(?:[.,]\d{1,6})?|\d{1,40}(?:[.,]\d{1,6})?)"
_ORDINAL = r"(?:st|nd|rd|th|er|ام|م|مه)"
_DAY = rf"(?<!\d)(?<!\d[.,:])([0-3]?\d)(?![.,:]?\d){_ORDINAL}?"
_UNTIL = r" ?(?:-|to|until|and|au|et|الی|تا|حتی|و) ?"
_NUMERIC_DATE = re.compile(r"(?<![\d.,/-])(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)(?![-/.]?\d)")
_DAY_AND_MONTH = re.compile(r"(?<![\d/])(?!24/(?:7|24)|7/7)([0-3]?\d)/([0-3]\d)(?![\d/])")
_LONE_DAY = re.compile(r"\bthe ([0-3]?\d)(?:st|nd|rd|th)\b(?! floor)")
_TIME = re.compile(
    r"(?<![\d.,])([01]?\d|2[0-3])"
    r"(?::([0-5]\d)(?!\d)| ?h ?([0-5]\d)\b| ?h\b|(?:\.([0-5]\d))?(?= ?[ap]\.?m\b))(?: ?([ap])\.?m\b)?"
)
_LIST_MARKER = re.compile(r"^ *\d\d?[.)] ", re.MULTILINE)
_GAP = " ; "
_NEAR = 40
_NO_DIGITS = re.compile(rf"(?<!\D)\D{{{2 * _NEAR},}}")


@attrs.frozen
class Amount:
    readings: frozenset[Decimal]
    """Empty for one that is spelled out."""
    currencies: frozenset[str]
    """Those that its symbol may mean, or `%`."""


@attrs.frozen
class Figures:
    """Each figure is the set of its readings: 1.250 may be 1250 or 1.25, and 03/04 is one of two days."""

    dates: list[frozenset[Day]] = attrs.Factory(list)
    times: list[frozenset[tuple[int, int]]] = attrs.Factory(list)
    amounts: list[Amount] = attrs.Factory(list)
    numbers: list[frozenset[Decimal]] = attrs.Factory(list)


def figures_in(text: str, *, month_may_lead: bool = True) -> Figures:
    """`month_may_lead` says whether 03/04 can be the 4th of March."""
    words, found = _vocabulary(), Figures()

    def numeric(first: int, second: int, year: int | None) -> str:
        orders = [(second, first), (first, second)] if month_may_lead else [(second, first)]
        shift = SOLAR if year and year < 1700 else 0
        found.dates.append(frozenset((year, month + shift, day) for month, day in orders))
        return _GAP

    def numeric_date(match: re.Match[str]) -> str:
        first, second, last = int(match[1]), int(match[3]), int(match[4])
        if len(match[1]) == 4:
            found.dates.append(frozenset({(first, second + (SOLAR if first < 1700 else 0), last)}))
            return _GAP
        return numeric(first, second, last if last > 99 else 2000 + last)

    def named_date(month: str, year: str | None, *days: str | None) -> str:
        given: list[int | None] = [int(day) for day in days if day]
        found.dates.extend(
            frozenset({(int(year) if year else None, words.months[month], day)}) for day in given or [None]
        )
        return _GAP

    def clock(match: re.Match[str]) -> str:
        hour, minute = int(match[1]), int(match[2] or match[3] or match[4] or 0)
        # Without am or pm, the words around it may still say "in the afternoon".
        hours = {hour % 12 + 12 * (match[5] == "p")} if match[5] else {hour, hour + 12 * (hour < 12)}
        found.times.append(frozenset((each, minute) for each in hours))
        return _GAP

    def amount(number: str | None, unit: str) -> str:
        found.amounts.append(Amount(readings(number) if number else frozenset(), words.currencies[unit]))
        return _GAP

    text = re.sub(r"[^\S\n]+", " ", _LIST_MARKER.sub("", folded(text)))
    text = words.spelled_amount.sub(lambda match: amount(None, match[1]), text)
    # Every other figure has a digit, so the slow patterns need not read what is far from one.
    text = _NO_DIGITS.sub(lambda match: match[0][:_NEAR] + _GAP + match[0][-_NEAR:], text)
    text = _NUMERIC_DATE.sub(numeric_date, text)
    text = words.day_first.sub(lambda match: named_date(match[3], match[4], match[1], match[2]), text)
    text = words.month_first.sub(lambda match: named_date(match[1], match[4], match[2], match[3]), text)
    text = words.month_and_year.sub(lambda match: named_date(match[1], match[2]), text)
    text = _DAY_AND_MONTH.sub(lambda match: numeric(int(match[1]), int(match[2]), None), text)
    found.dates.extend(frozenset({(None, None, int(day))}) for day in _LONE_DAY.findall(text))
    text = _TIME.sub(clock, _LONE_DAY.sub(_GAP, text))
    text = words.amount.sub(lambda match: amount(match[2] or match[3], match[1] or match[4]), text)
    found.numbers.extend(map(readings, re.findall(_NUMBER, text)))
    return found


def weekdays_in(text: str) -> set[int]:
    """Monday is 0."""
    words = _vocabulary()
    return {words.weekdays[name] for name in words.weekday.findall(folded(text))}


def readings(number: str) -> frozenset[Decimal]:
    groups = re.split(r"\D", number)
    found = set()
    if all(len(group) == 3 for group in groups[1:]) and (len(groups) == 1 or int(groups[0])):
        found.add(Decimal("".join(groups)))
    if len(groups) > 1 and (mark := number[-len(groups[-1]) - 1]) in ".," and number.count(mark) == 1:
        found.add(Decimal(f"{''.join(groups[:-1])}.{groups[-1]}"))
    return frozenset(found or {Decimal("".join(groups))})


def is_among(mention: frozenset[Day], days: Iterable[Day]) -> bool:
    """Whether a date agrees with one of `days` in every part that both of them give."""
    return any(
        all(None in (said, known) or said == known for said, known in zip(reading, day, strict=True))
        for day in days
        for reading in mention
    )


class _Vocabulary:
    def __init__(self) -> None:
        words = wording("figures")
        self.months = _month_numbers(words["months"])
        self.currencies = {code.lower(): frozenset({code}) for code in list_currencies() - set(words["notCurrencies"])}
        for codes, names in words["currencies"].items():
            self.currencies.update(dict.fromkeys(map(folded, names), frozenset(codes.split())))
        self.weekdays = {
            folded(spelling): number
            for locale in ("en", "fr", "ar", "fa", "ps")
            for number, name in get_day_names("wide", locale=locale).items()
            for spelling in (name, re.sub("(?<=\\w)\u200c?شنبه", " شنبه", name))
        }
        self.weekday = re.compile(rf"\b({any_of(self.weekdays)})\b")
        # Without a year, مه is the "th" of Pashto's "14th", and not Iran's May.
        month = rf"(?!{any_of(words['notMonths'])}|مه(?! \d{{4}}))({any_of(self.months)})(?![^\W\d])"
        unit = rf"({any_of(self.currencies)})"
        unit_ends = r"(?:(?<!\w)|(?![^\W\d]))"
        year = r"((?:1[34]|19|2\d)\d\d)(?![.,]?\d)"
        and_year = rf"(?:\.?,? (?:(?:سال|عام|سنه) )?{year}(?! ?{any_of(self.currencies)}{unit_ends}))?"
        self.day_first = re.compile(rf"(?:{_DAY}{_UNTIL})?{_DAY}[ -]?(?:(?:of|من|ماه) )?{month}{and_year}")
        self.month_first = re.compile(
            rf"\b{month}\.? (?:the |میاشتی )?(?:په |له |تر )?{_DAY}(?:(?:-| - | to ){_DAY})?(?!\w){and_year}"
        )
        self.month_and_year = re.compile(rf"\b{month} {year}")
        self.amount = re.compile(rf"(?:(?<![^\W\d])|(?=\W)){unit}\.? ?({_NUMBER})|({_NUMBER}) ?{unit}{unit_ends}")
        self.spelled_amount = re.compile(rf"\b{any_of(words['numberWords'])} {unit}{unit_ends}")


def _month_numbers(more: dict[str, list[str]]) -> dict[str, int]:
    named = [(int(number), name) for number, names in more.items() for name in names]
    for locale in ("en", "fr", "ar", "ar_SY", "ar_MA", "ar_DZ", "fa", "fa_AF", "ps"):
        named += get_month_names("wide", locale=locale).items()
    for locale in ("en", "fr"):
        named += get_month_names("abbreviated", locale=locale).items()
    for names in SOLAR_MONTHS.values():
        named += enumerate(names, SOLAR + 1)
    return {folded(name).rstrip("."): number for number, name in named}


_vocabulary = cache(_Vocabulary)
