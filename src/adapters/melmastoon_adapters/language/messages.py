"""`message.draft`: the rules that any draft must pass, and the templates that write one without a model."""

import re
import string
from collections.abc import Iterator
from datetime import date, time
from decimal import Decimal
from functools import cache

from babel.numbers import is_currency

from melmastoon_adapters.language.known_figures import KnownFigures
from melmastoon_adapters.language.local_formats import formats_of
from melmastoon_adapters.language.spelling import NAMES, in_wrong_script, language_in, wording
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.json_values import JsonObject
from melmastoon_core.money import amount_of

_TEXTS = ("hotelName", "guestName", "reference", "roomType", "link", "hotelPhone")
_DATES = ("checkIn", "checkOut", "dueDate")
_AMOUNTS = ("total", "amountDue", "refund")
_NEEDS = {"confirmation": ("checkIn", "checkOut"), "pre_arrival": ("checkIn",), "payment_reminder": ("amountDue",)}

_LIMITS = {"email": 5000, "whatsapp": 1024}
# Three parts of an SMS: 153 characters each in the GSM alphabet, and 67 once a single one lies outside it.
_SMS_GSM, _SMS_UNICODE = 3 * 153, 3 * 67
_GSM_DOUBLE = frozenset("^{}\\[~]|€")
_GSM = (
    frozenset(string.ascii_letters + string.digits + "@£$¥èéùìòÇ\nØøÅå_ÆæßÉ !\"#¤%&'()*+,-./:;<=>?¡ÄÖÑÜ§¿äöñüà")
    | _GSM_DOUBLE
)
_SMALL_COUNT = 24
_SMALLEST_UNIT = Decimal("0.001")
_BLANK = re.compile(r"\{\{?[^{}\n]{1,40}\}\}?|\[[^\[\]\n]{2,40}\]")
# Control characters, and the overrides that would reverse the text after a name.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

_templates = cache(lambda: wording("messages"))


class MessageRules(Rules):
    def check_inputs(self, inputs: JsonObject) -> Iterator[Problem]:
        for name in _NEEDS.get(inputs["template"], ()):
            if name not in inputs:
                yield Problem(name, f"is required for the template {inputs['template']}")
        if "checkOut" in inputs and inputs["checkOut"] < inputs.get("checkIn", ""):
            yield Problem("checkOut", "is before checkIn")
        for name in _AMOUNTS:
            if name in inputs and not is_currency(inputs[name]["currency"]):
                yield Problem(f"{name}.currency", "is not an ISO 4217 code")
            # A sum made in floating point would reach the guest as $59.970000000000006.
            if name in inputs and _money(inputs[name])[0] % _SMALLEST_UNIT:
                yield Problem(f"{name}.amount", "has more than 3 decimals; round it")
        if not _one_line(inputs["hotelName"]):
            yield Problem("hotelName", "has no printable text")

    def variables(self, job: Job) -> JsonObject:
        inputs = job.inputs
        language = language_in(inputs["locale"])
        return {
            "template": inputs["template"].replace("_", " "),
            "channel": inputs["channel"],
            "recipient": inputs.get("recipient", "guest"),
            "language": NAMES[language],
            "maxChars": _limit(inputs, gsm=language == "en"),
            "facts": _facts(inputs),
            "notes": inputs.get("notes"),
        }

    def finish(self, job: Job, output: JsonObject) -> JsonObject:
        subject = output.get("subject") if job.inputs["channel"] == "email" else None
        return {**({"subject": _one_line(subject)} if subject else {}), "body": output["body"].strip()}

    def check_output(self, job: Job, output: JsonObject) -> Iterator[Problem]:
        inputs = job.inputs
        language = language_in(inputs["locale"])
        if inputs["channel"] == "email" and not output.get("subject"):
            yield Problem("subject", "is required for an email")
        if not _fits(output["body"], inputs):
            yield Problem("body", f"is longer than {_limit(inputs, gsm=_GSM.issuperset(output['body']))} characters")
        if in_wrong_script(output["body"], language):
            yield Problem("body", f"is not in {NAMES[language]}")
        given = [_one_line(inputs[name]) for name in (*_TEXTS, "notes") if name in inputs]
        known = _known_figures(inputs, given)
        # A reference or a room's name must not be read with its neighbours as a date, nor a name as a blank.
        verbatim = [each for each in given if re.search(r"[\d{\[]", each) and not each.isdecimal()]
        verbatim.sort(key=len, reverse=True)
        for field, text in output.items():
            for own in verbatim:
                text = re.sub(rf"(?<![\w/]){re.escape(own)}(?![\w/?#=-]|[.,]\w)", ";", text) if own in text else text
            yield from (Problem(field, fault) for fault in known.faults(text, language))
            if _BLANK.search(text):
                yield Problem(field, "has a blank that was not filled in")

    def review_facts(self, job: Job, output: JsonObject) -> JsonObject:
        return {"guestFacing": job.inputs.get("recipient", "guest") == "guest"}


def from_template(job: Job) -> JsonObject:
    """Leaves out whole sentences, the least needed first, until the message fits its channel."""
    inputs = job.inputs
    phrases = _templates()[language_in(inputs["locale"])]
    layout = _templates()["layout"][inputs["template"]]
    facts = _facts(inputs)
    is_sms = inputs["channel"] == "sms"
    opening = "staffCopy" if inputs.get("recipient") == "staff" else "greeting" if "guestName" in facts else "hello"
    names = [opening, *(name for name in layout["sentences"] if _fields(phrases[name]) <= facts.keys())]
    dispensable = [name for name in layout["dropped"] if name in names]
    while True:
        first, *rest = (phrases[name].format_map(facts) for name in names)
        body = " ".join([first, *rest]) if is_sms or names[0] != opening else f"{first}\n\n" + "\n".join(rest)
        if is_sms:
            # A no-break space would take the message out of the GSM alphabet, and halve its room.
            body = " ".join(body.split())
        if _fits(body, inputs):
            return {"subject": phrases["subject"][inputs["template"]].format_map(facts), "body": body}
        if not dispensable:
            path = "inputs.maxChars" if "maxChars" in inputs else "inputs.channel"
            raise InvalidInput.at(path, f"has no room for the {len(body)} characters that this message needs at least")
        names.remove(dispensable.pop(0))


def _facts(inputs: JsonObject) -> dict[str, str]:
    """Each as it is to be written."""
    formats = formats_of(inputs["locale"])
    facts = {name: text for name in _TEXTS if (text := _one_line(inputs.get(name, "")))}
    for name in inputs.keys() & _DATES:
        facts[name] = formats.date(date.fromisoformat(inputs[name]), both_calendars=inputs["channel"] != "sms")
    for name in inputs.keys() & _AMOUNTS:
        facts[name] = formats.money(*_money(inputs[name]))
    if "checkInTime" in inputs:
        facts["checkInTime"] = formats.time(time.fromisoformat(inputs["checkInTime"]))
    if "guests" in inputs:
        facts["guests"] = formats.number(int(inputs["guests"]))
    return dict(sorted(facts.items()))


def _known_figures(inputs: JsonObject, texts: list[str]) -> KnownFigures:
    known = KnownFigures(texts, free_up_to=_SMALL_COUNT)
    days = {name: date.fromisoformat(inputs[name]) for name in inputs.keys() & _DATES}
    for day in days.values():
        known.add_date(day)
    if days.keys() >= {"checkIn", "checkOut"}:
        known.add_number((days["checkOut"] - days["checkIn"]).days)
    for name in inputs.keys() & _AMOUNTS:
        known.add_amount(*_money(inputs[name]))
    if "checkInTime" in inputs:
        known.add_time(time.fromisoformat(inputs["checkInTime"]))
    known.add_number(int(inputs.get("guests", 1)))
    return known


def _money(value: JsonObject) -> tuple[Decimal, str]:
    return amount_of(value["amount"]), value["currency"]


def _limit(inputs: JsonObject, *, gsm: bool) -> int:
    limit = _LIMITS.get(inputs["channel"], _SMS_GSM if gsm else _SMS_UNICODE)
    return min(limit, int(inputs.get("maxChars", limit)))


def _fits(body: str, inputs: JsonObject) -> bool:
    if inputs["channel"] == "sms" and _GSM.issuperset(body):
        return len(body) + sum(map(body.count, _GSM_DOUBLE)) <= _limit(inputs, gsm=True)
    return len(body.encode("utf-16-le")) // 2 <= _limit(inputs, gsm=False)


def _fields(phrase: str) -> set[str]:
    return set(re.findall(r"\{(\w+)\}", phrase))


def _one_line(text: str) -> str:
    return " ".join(_UNPRINTABLE.sub(" ", text).split())
