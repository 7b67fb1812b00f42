"""Dates, times and money as a guest's locale writes them."""

from datetime import date, time
from decimal import Decimal
from functools import lru_cache

import jdatetime
from babel import Locale, UnknownLocaleError
from babel.dates import format_date, format_time
from babel.numbers import format_currency, get_currency_name

from melmastoon_adapters.language.spelling import ARABIC_SCRIPT, language_in

SOLAR_MONTHS = {
    "fa": ("حمل", "ثور", "جوزا", "سرطان", "اسد", "سنبله", "میزان", "عقرب", "قوس", "جدی", "دلو", "حوت"),
    "ps": ("وری", "غویی", "غبرګولی", "چنګاښ", "زمری", "وږی", "تله", "لړم", "لیندۍ", "مرغومی", "سلواغه", "کب"),
}
_DIGITS = {"arab": str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩"), "arabext": str.maketrans("0123456789", "۰۱۲۳۴۵۶۷۸۹")}


def solar(day: date) -> tuple[int, int, int]:
    """The year, month and day of the Solar Hijri calendar, which Afghans use day to day."""
    converted = jdatetime.date.fromgregorian(date=day)
    return converted.year, converted.month, converted.day


class LocalFormats:
    def __init__(self, tag: str) -> None:
        self.language = language_in(tag)
        # Without its region, `fa` would give Iran's month names.
        region = "AF" if self.language in SOLAR_MONTHS else tag.replace("_", "-").partition("-")[2].upper()
        try:
            self._locale = Locale(self.language, region or None)
        except UnknownLocaleError:
            self._locale = Locale(self.language)
        self._digits = _DIGITS.get(self._locale.default_numbering_system, {})

    def number(self, value: object) -> str:
        return str(value).translate(self._digits)

    def date(self, day: date, *, both_calendars: bool) -> str:
        """The Gregorian date comes first, since that is the one on the booking and the ticket."""
        text = format_date(day, "long", self._locale)
        if both_calendars and self.language in SOLAR_MONTHS:
            year, month, day_of_month = solar(day)
            text += f" ({day_of_month} {SOLAR_MONTHS[self.language][month - 1]} {year})"
        return self.number(text)

    def time(self, moment: time) -> str:
        return self.number(format_time(moment, "short", locale=self._locale))

    def money(self, amount: Decimal, currency: str) -> str:
        """Never rounded."""
        if self.language not in ARABIC_SCRIPT:
            return format_currency(amount, currency, locale=self._locale, decimal_quantization=False)
        # A name reads in order in right-to-left text, where a Latin symbol jumps to the wrong side.
        figure = format_currency(
            amount, currency, "#,##0.00", self._locale, decimal_quantization=False, numbering_system="default"
        )
        name = get_currency_name(currency, locale=self._locale).removesuffix(" افغانستان")
        return f"{self.number(figure)} {name}"


formats_of = lru_cache(maxsize=64)(LocalFormats)
