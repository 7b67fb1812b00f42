from collections import Counter
from collections.abc import Iterable

import attrs

from melmastoon_core.capabilities.upsell_recommend.popular import DEFAULT_LIMIT, candidates, eligible, same
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.json_values import JsonObject
from melmastoon_core.money import UNKNOWN_CURRENCY, Currencies, amount_of


@attrs.frozen
class UpsellRules(Rules):
    currencies: Currencies

    def check_inputs(self, inputs: JsonObject) -> Iterable[Problem]:
        for name, count in Counter(same(offer["id"]) for offer in inputs["offers"]).items():
            if count > 1:
                yield Problem("offers", f"has {name!r} more than once")
        priced = [(index, offer["price"]) for index, offer in enumerate(inputs["offers"]) if "price" in offer]
        if "currency" not in inputs:
            if priced:
                yield Problem("currency", "is required when an offer has a price")
        elif currency := self.currencies(inputs["currency"]):
            for index, price in priced:
                yield from currency.check(f"offers.{index}.price", price)
        else:
            yield UNKNOWN_CURRENCY

    def variables(self, job: Job) -> JsonObject:
        """A model sees rates in place of the history, and only what it may choose."""
        offers = [
            {**each.offer, "takeRate": each.take_rate and round(each.take_rate, 3), "history": each.reason}
            for each in candidates(job.inputs)
        ]
        booking = {name: value for name, value in job.inputs["booking"].items() if name != "id"}
        return {"booking": booking, "offers": offers, "limit": job.inputs.get("limit", DEFAULT_LIMIT)}

    def finish(self, job: Job, output: JsonObject) -> JsonObject:
        """Names and prices come from the hotel's list, never from a model."""
        allowed = {offer["id"]: offer for offer in eligible(job.inputs)}
        currency = self.currencies(job.inputs.get("currency", ""))
        offers = []
        for index, chosen in enumerate(output["offers"]):
            if (offer := allowed.get(chosen["offerId"])) is None:
                raise InvalidInput.at(f"offers.{index}.offerId", "is not available for this booking, or already booked")
            finished = {"offerId": offer["id"], "name": offer.get("name", offer["id"]), "reason": chosen["reason"]}
            if currency and "price" in offer:
                finished |= {"price": currency.written(amount_of(offer["price"])), "currency": currency.code}
            offers.append(finished)
        return {**output, "offers": offers}

    def check_output(self, job: Job, output: JsonObject) -> Iterable[Problem]:
        chosen = [offer["offerId"] for offer in output["offers"]]
        if len(set(chosen)) < len(chosen):
            yield Problem("offers", "has an offer twice")
        if len(chosen) > (limit := job.inputs.get("limit", DEFAULT_LIMIT)):
            yield Problem("offers", f"has more than {limit}")

    def review_facts(self, job: Job, output: JsonObject) -> JsonObject:
        return {"offers": len(output["offers"])}
