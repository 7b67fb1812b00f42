"""The figures that an input gives, against which a text written from it is checked."""

from collections.abc import Iterable, Iterator
from datetime import date, time
from decimal import Decimal

from melmastoon_adapters.language.figures import SOLAR, Amount, Day, figures_in, is_among, weekdays_in
from melmastoon_adapters.language.local_formats import solar
from melmastoon_adapters.language.spelling import LINK


class KnownFigures:
    def __init__(self, texts: Iterable[str], *, free_up_to: int) -> None:
        """A plain number up to `free_up_to`, as in "1 room", needs no source."""
        text = "\n".join(texts)
        found = figures_in(text)
        self._free_up_to = free_up_to
        self._links = set(LINK.findall(text))
        self._weekdays = weekdays_in(text)
        self._days: set[Day] = set()
        self._times = {each for mention in found.times for each in mention}
        self._amounts = found.amounts
        self._numbers = {each for number in (*found.numbers, *(a.readings for a in found.amounts)) for each in number}
        for year, month, day in (each for mention in found.dates for each in mention):
            self._add_day(year, month, day)
        # "The 3rd" or "March 2027" in a note must not vouch for every date that it fits.
        self._vague = {day for day in self._days if None in day[1:]}
        self._days -= self._vague

    def add_date(self, day: date) -> None:
        year, month, day_of_month = solar(day)
        self._weekdays.add(day.weekday())
        self._add_day(day.year, day.month, day.day)
        self._add_day(year, month + SOLAR, day_of_month)

    def add_time(self, moment: time) -> None:
        self._times.add((moment.hour, moment.minute))

    def add_number(self, number: Decimal | int) -> None:
        self._numbers.add(Decimal(number))

    def add_amount(self, amount: Decimal, currency: str) -> None:
        self._amounts.append(Amount(frozenset({amount}), frozenset({currency})))
        self.add_number(amount)

    def faults(self, text: str, language: str) -> Iterator[str]:
        """They never quote the text, since they reach logs."""
        if not self._links.issuperset(LINK.findall(text)):
            yield "has a link that the input lacks"
        found = figures_in(text, month_may_lead=language == "en")
        if not all(mention & self._vague or is_among(mention, self._days) for mention in found.dates):
            yield "has a date that the input lacks"
        if not self._weekdays.issuperset(weekdays_in(text)):
            yield "has a weekday on which no date of the input falls"
        if not all(mention & self._times for mention in found.times):
            yield "has a time that the input lacks"
        if not all(map(self._knows, found.amounts)):
            yield "has an amount that the input lacks, or that is not in digits"
        if not all(number & self._numbers or max(number) <= self._free_up_to for number in found.numbers):
            yield "has a number that the input lacks"

    def _knows(self, amount: Amount) -> bool:
        return any(
            amount == known or (amount.readings & known.readings and amount.currencies & known.currencies)
            for known in self._amounts
        )

    def _add_day(self, year: int | None, month: int | None, day: int | None) -> None:
        self._days.add((year, month, day))
        # Pashto puts the year, the month and the day apart, with words between them.
        self._numbers.update(Decimal(part) for part in (year, day) if part)
