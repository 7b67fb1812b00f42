"""Gives the capabilities that handle money the currencies of the Unicode CLDR."""

import functools

from babel.numbers import get_currency_precision, is_currency

from melmastoon_core.capabilities.pricing_suggest import deterministic
from melmastoon_core.capabilities.pricing_suggest.rules import PricingRules
from melmastoon_core.capabilities.upsell_recommend.rules import UpsellRules
from melmastoon_core.catalog.rules import Job
from melmastoon_core.json_values import JsonObject
from melmastoon_core.money import Currency


@functools.lru_cache(maxsize=512)
def currency(code: str) -> Currency | None:
    return Currency(code, get_currency_precision(code)) if is_currency(code) else None


def pricing_rules() -> PricingRules:
    return PricingRules(currency)


def upsell_rules() -> UpsellRules:
    return UpsellRules(currency)


def suggest_price(job: Job) -> JsonObject:
    return deterministic.suggest(job.inputs, pricing_rules().rate(job.inputs))
