"""`content.translate`: what must survive a translation."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from melmastoon_adapters.language.figures import Figures, figures_in
from melmastoon_adapters.language.spelling import LANGUAGES, LINK, folded, in_wrong_script, language_in
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import Problem
from melmastoon_core.json_values import JsonObject

_PLACEHOLDER = re.compile(
    r"\{\{\{?[^{}]{1,100}\}?\}\}|\{%[^{}]{1,100}%\}|[$%]?\{[\w.:!,-]{0,60}\}|\*\|[\w:]{1,60}\|\*|\[\[\w{1,60}\]\]"
    r"|\[[A-Z][A-Z_0-9]{2,60}\]|%[A-Z][A-Z_]{2,60}%|(?<!\d)%(?:\(\w{1,60}\)|\d\$)?(?:\.\d)?[sdf](?![a-z])",
    re.ASCII,
)
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+", re.ASCII)
_TAG = re.compile(r"<(/?)([a-zA-Z][\w:-]{0,40})((?:\s[^<>]*)?/?)>")
_ATTRIBUTE = re.compile(r"""(?<![\w:-])([\w:-]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s"']+))?""")
_READ_BY_PEOPLE = frozenset({"alt", "title", "placeholder", "aria-label"})
_CODE = re.compile(r"```[^`]*```|`[^`\n]+`")
_LINK_TARGET = re.compile(r"\]\([^()\s]*")
_MARKDOWN = re.compile(r"^ {0,8}(?:#{1,6} |[-*+] |> )|\*{1,3}|(?<!\w)_{1,3}|_{1,3}(?!\w)|~~|\||!\[", re.MULTILINE)
_ALWAYS_OPEN = re.compile(r"24 ?h? ?/ ?(?:7|24)|7 ?j? ?/ ?7")
# A number up to this may stand in words in one language and in digits in the other.
_OFTEN_A_WORD = 12
_SENTENCE_WORDS = 6


class TranslationRules(Rules):
    def check_inputs(self, inputs: JsonObject) -> Iterator[Problem]:
        if inputs.get("sourceLocale", "").lower() == inputs["targetLocale"].lower():
            yield Problem("targetLocale", "is the same as sourceLocale")

    def variables(self, job: Job) -> JsonObject:
        return {"format": "html" if _TAG.search(job.inputs["text"]) else "text", **job.inputs}

    def finish(self, job: Job, output: JsonObject) -> JsonObject:
        return {**output, "locale": job.inputs["targetLocale"]}

    def check_output(self, job: Job, output: JsonObject) -> Iterator[Problem]:
        source, target = job.inputs["text"], output["text"]
        language = language_in(job.inputs["targetLocale"])
        kept = {"placeholders": _PLACEHOLDER, "links": LINK, "email addresses": _EMAIL}
        if job.inputs.get("format") == "markdown":
            kept |= {"code": _CODE, "link targets": _LINK_TARGET, "Markdown marks": _MARKDOWN}
        for name, pattern in kept.items():
            if Counter(pattern.findall(source)) != Counter(pattern.findall(target)):
                yield Problem("text", f"must keep the {name} of the source, unchanged")
        if _tags(source) != _tags(target):
            yield Problem("text", "must keep the tags of the source, with their attributes and nesting")
        source, target = _prose(source), _prose(target)
        if not _same_figures(figures_in(source), figures_in(target), language):
            yield Problem("text", "must keep the numbers, dates and currencies of the source, and add none")
        if sum(map(str.isalpha, source.split())) >= _SENTENCE_WORDS and in_wrong_script(target, language):
            yield Problem("text", "is not in the target language")


def _tags(text: str) -> Counter[tuple[object, ...]]:
    """Each tag with the one that it is in. Their order is free, since that of the words changes."""
    found: Counter[tuple[object, ...]] = Counter()
    inside = [""]
    tags = [(closes, name.lower(), rest) for closes, name, rest in _TAG.findall(text)]
    paired = {name for closes, name, _ in tags if closes}
    for closes, name, rest in tags:
        attributes = frozenset(
            (key.lower(), "" if key.lower() in _READ_BY_PEOPLE else html.unescape(value.strip("\"'")))
            for key, value in _ATTRIBUTE.findall(rest.removesuffix("/"))
        )
        found[closes, name, attributes, inside[-1]] += 1
        if closes and inside[-1] == name:
            inside.pop()
        elif not closes and name in paired:
            inside.append(name)
    return found


def _prose(text: str) -> str:
    for pattern in (_TAG, _PLACEHOLDER, LINK, _EMAIL):
        text = pattern.sub(" ", text)
    return _ALWAYS_OPEN.sub(" ", folded(html.unescape(text)))


def _same_figures(source: Figures, target: Figures, language: str) -> bool:
    before, after = _numbers(source), _numbers(target)
    old, new = set[Decimal]().union(*before), set[Decimal]().union(*after)
    lost = {min(number) for number in before if not number & new}
    added = {min(number) for number in after if not number & old}
    if language == "ar" and not added:
        lost -= {Decimal(1), Decimal(2)}  # Arabic says "one night" and "two nights" with the noun alone.
    if lost or any(number > _OFTEN_A_WORD for number in added):
        return False
    months = {month for date in target.dates for _, month, _ in date if month}
    changed = any(months.isdisjoint(named) for date in source.dates if all(named := [each[1] for each in date]))
    if language in LANGUAGES and months and changed:
        return False
    units: dict[Decimal, set[str]] = {}
    for amount in source.amounts:
        for reading in amount.readings:
            units.setdefault(reading, set()).update(amount.currencies)
    return all(
        amount.currencies & units[reading] for amount in target.amounts for reading in amount.readings & units.keys()
    )


def _numbers(figures: Figures) -> set[frozenset[Decimal]]:
    """Dates and times fall apart into numbers, since the other side may write them in a way that we cannot read."""
    numbers = {*figures.numbers, *(amount.readings for amount in figures.amounts)}
    for date in figures.dates:
        numbers.add(frozenset(Decimal(year) for year, _, _ in date if year))
        numbers.add(frozenset(Decimal(day) for _, _, day in date if day))
    for time in figures.times:
        numbers.add(frozenset(Decimal(each) for hour, _ in time for each in (hour, hour % 12 or 12)))
        numbers.add(frozenset(Decimal(minute) for _, minute in time if minute))
    return numbers - {frozenset()}
