"""Exact amounts of money."""

from collections.abc import Callable, Iterable
from decimal import Decimal

import attrs

from melmastoon_core.errors import Problem


def amount_of(value: str | float) -> Decimal:
    """A JSON number is taken as it was typed: 99.9, not the binary fraction nearest to it."""
    return Decimal(str(value))


@attrs.frozen
class Currency:
    code: str
    digits: int

    @property
    def unit(self) -> Decimal:
        return Decimal(1).scaleb(-self.digits)

    def written(self, amount: Decimal) -> str:
        return f"{amount.quantize(self.unit):f}"

    def check(self, path: str, value: str | float) -> Iterable[Problem]:
        if amount_of(value) % self.unit:
            yield Problem(path, f"has more decimals than the {self.digits} of {self.code}")


Currencies = Callable[[str], Currency | None]
"""The currency with an ISO 4217 code, if there is one."""

UNKNOWN_CURRENCY = Problem("currency", "is not an ISO 4217 code, such as USD or AFN")
