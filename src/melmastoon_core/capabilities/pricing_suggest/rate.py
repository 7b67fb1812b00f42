from decimal import ROUND_CEILING, Decimal

import attrs

from melmastoon_core.json_values import JsonObject
from melmastoon_core.money import Currency, amount_of


@attrs.frozen
class Rate:
    """The best available rate, and how far a price may move from it."""

    currency: Currency
    bar: Decimal
    floor: Decimal
    ceiling: Decimal

    @classmethod
    def of(cls, inputs: JsonObject, currency: Currency) -> "Rate":
        """A limit that is not given is half or twice BAR, and gives way to the one that is."""
        bar = amount_of(inputs["bar"])
        given = {name: amount_of(inputs[name]) for name in ("floor", "ceiling") if name in inputs}
        half = (bar / 2).quantize(currency.unit, ROUND_CEILING)
        floor = given.get("floor", min(half, given.get("ceiling", half)))
        return cls(currency, bar, floor, given.get("ceiling", max(2 * bar, floor)))

    def change_percent(self, price: Decimal) -> Decimal:
        return (price - self.bar) * 100 / self.bar
