from collections.abc import Iterable
from decimal import ROUND_UP, Decimal

import attrs

from melmastoon_core.capabilities.pricing_suggest.rate import Rate
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.json_values import JsonObject
from melmastoon_core.money import UNKNOWN_CURRENCY, Currencies, amount_of

_OWN_AMOUNTS = ("bar", "floor", "ceiling", "step")


@attrs.frozen
class PricingRules(Rules):
    currencies: Currencies

    def rate(self, inputs: JsonObject) -> Rate:
        currency = self.currencies(inputs["currency"])
        assert currency is not None
        return Rate.of(inputs, currency)

    def check_inputs(self, inputs: JsonObject) -> Iterable[Problem]:
        if self.currencies(inputs["currency"]) is None:
            yield UNKNOWN_CURRENCY
            return
        rate = self.rate(inputs)
        for name in _OWN_AMOUNTS:
            if name in inputs:
                yield from rate.currency.check(name, inputs[name])
                if not amount_of(inputs[name]):
                    yield Problem(name, "must be more than 0")
        for index, competitor in enumerate(inputs.get("competitorRates", ())):
            if not amount_of(competitor):
                yield Problem(f"competitorRates.{index}", "must be more than 0; leave out a hotel that is sold out")
        if rate.floor > rate.ceiling:
            yield Problem("floor", "is above the ceiling")

    def variables(self, job: Job) -> JsonObject:
        rate = self.rate(job.inputs)
        limits = {name: rate.currency.written(getattr(rate, name)) for name in ("bar", "floor", "ceiling")}
        signs = {name: value for name, value in job.inputs.items() if name not in limits and name != "currency"}
        return {**job.inputs, **limits, "decimals": rate.currency.digits, "signs": signs}

    def finish(self, job: Job, output: JsonObject) -> JsonObject:
        rate, price = self.rate(job.inputs), amount_of(output["price"])
        if problems := list(rate.currency.check("price", output["price"])):
            raise InvalidInput("The price cannot be charged.", problems)
        return {
            **output,
            "price": rate.currency.written(price),
            "currency": rate.currency.code,
            "bar": rate.currency.written(rate.bar),
            "changePercent": float(round(rate.change_percent(price), 2)),
        }

    def check_output(self, job: Job, output: JsonObject) -> Iterable[Problem]:
        rate, price = self.rate(job.inputs), amount_of(output["price"])
        if not rate.floor <= price <= rate.ceiling:
            yield Problem("price", f"must be from {rate.floor} to {rate.ceiling}")
        elif "step" in job.inputs and price not in (rate.floor, rate.ceiling):
            step = amount_of(job.inputs["step"])
            if (price - rate.bar) % step:
                yield Problem("price", f"must differ from BAR by a multiple of {step}")

    def review_facts(self, job: Job, output: JsonObject) -> JsonObject:
        distance = abs(self.rate(job.inputs).change_percent(amount_of(output["price"])))
        # Rounded up, so that the least step past a threshold is still past it as a float.
        return {"percentFromBar": float(distance.quantize(Decimal("0.000001"), ROUND_UP))}
