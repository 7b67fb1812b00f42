"""The words before a number that say what it is, in English, French, Dari, Pashto and Arabic, with a few others."""

import re

from melmastoon_adapters.privacy.spans import Kind

NOT_PERSONAL = "other"
_REACH = 48

_CUES = {
    Kind.DOCUMENT: (
        r"passports?|passeport|pasaporte|reisepass|e-?tazk[ie]ra|tazk[ie]ra|cnic|nic|iqama|ssn|cni|dni|nie|nino"
        r"|social security|s[ée]curit[ée] sociale|national insurance|tax (?:id|number)|licen[cs]e|permis"
        r"|(?:national|emirates|civil|government|personal|my|his|her|guest'?s) id|id (?:card|number|no)"
        r"|identity|identit[ée]|residence permit|titre de s[ée]jour|visa (?:number|no)|document ?(?:number|no)"
        r"|پاسپورت|پاسپورټ|گذرنامه|تذکره|تذکرې|تذكره|[کك]د مل[یي]|[کك]ارت مل[یي]|شناسنامه"
        r"|جواز|(?:ال)?هوية|هویت|(?:ال)?[إا]قامة|الرقم (?:القومي|الوطني)"
    ),
    Kind.ACCOUNT: (r"account|acct|a/c|routing|sort code|iban|rib|compte|konto(?:nummer)?|cuenta|(?:ال)?حساب[یي]?|شبا"),
    Kind.CARD: r"card|cc|visa|mastercard|amex|carte|karte|tarjeta|[کك]ارت|(?:ال)?بطاقة",
    Kind.PHONE: (
        r"(?:tele|cell)?phones?|tel|t[ée]l[ée]phone|t[ée]l|telefono?|tel[ée]fono|mobile?|mob|cell|fax|whats ?app|viber"
        r"|call(?:s|ed|ing)?|ring|dial|sms|text me|reach(?:ed)?|contact|portable|appele[rz]|rappele[rz]|joignable"
        r"|(?:my|his|her|our|their|new) number|mon num[ée]ro|تل[یي]?فون|ټ[یې]?ل[یې]?فون|تلفن|موبا[یي]ل|مبایل|تماس|زنگ"
        r"|شمیره|شمېره|(?:ال)?هاتفي?|(?:ال)?جوالي?|اتصل(?:وا)?|رقمي|واتس ?[اآ][بپ]"
    ),
    NOT_PERSONAL: (
        r"rooms?|suites?|floors?|chambres?|booking|reservation|r[ée]servation|confirmation|invoice|facture|order|folio"
        r"|ref|reference|r[ée]f[ée]rence|ticket|flight|vol|tracking|transaction|timestamp|isbn|sku|version|build"
        r"|price|prix|rates?|tarif|total|amount|montant|costs?|budget|revenue|balance|deposit|pay|paid|charged?"
        r"|اتاق|اطاق|کوټه|(?:ال)?غرفة|(?:ال)?حجز|رزرو|(?:ال)?فاتورة|فاکتور|قیمت|(?:ال)?سعر|(?:ال)?مبلغ"
    ),
}
# The leading wildcard makes the match the last cue. An underscore parts words, as in a field's name.
_NEAREST = re.compile(
    r".*(?<![^\W_])(?:" + "|".join(f"(?P<{name}>{words})" for name, words in _CUES.items()) + r")(?![^\W_])",
    re.IGNORECASE | re.DOTALL,
)
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|_")
_SPENT = re.compile(r"\d\d|[a-z]{4}[.!?] ")


def cue_before(text: str, start: int) -> str | None:
    """A Kind, NOT_PERSONAL or None. A cue holds for the next number in its sentence alone."""
    before = _CAMEL.sub(" ", text[max(0, start - _REACH) : start]).replace("hats App", "hatsApp")
    cue = _NEAREST.match(before)
    return None if cue is None or _SPENT.search(before, cue.end()) else cue.lastgroup
