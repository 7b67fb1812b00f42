"""`content.description`: a description promises nothing that its input lacks."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache

from melmastoon_adapters.language.known_figures import KnownFigures
from melmastoon_adapters.language.spelling import NAMES, any_of, folded, in_wrong_script, language_in, wording
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import Problem
from melmastoon_core.json_values import JsonObject

_DEFAULT_WORDS = 120
_FEATURES = ("roomType", "beds", "view", "notes")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>")
_CLAUSE_END = re.compile(r"[.,;:!?\n؟؛()]|\b(?:but|with|mais|avec|لکن|ولکن|مع|اما|ولی|خو)\b")
_DENIED_BEFORE = re.compile(
    r"\b(?:no|without|nor|not have|not include|sans|pas d[e']|aucune?|ni|و?بدون|بلا|و?لا [یت]وجد|فاقد|پرته له)"
    r" ?(?:(?:an?|any|\w+ or|\w+ ou) )?$"
)
_DENIED_AFTER = re.compile(
    r" (?:(?:is |are )?not (?:included|available|allowed)|non (?:inclus|compris|admis)|غیر (?:متوفر|مشمول)"
    r"|ندارد|شامل نیست|نه لری|نلری|نشته)"
)
# These stand inside a phrase without changing what it promises, as in "free high-speed Wi-Fi".
_FILLER = re.compile(
    r"\b(?:high speed|fast|unlimited|daily|buffet|continental|private|on site|in room(?! dining)|haut debit"
    r"|imprenable|panoramique) "
)
_DENIAL_CHARS = 40


class DescriptionRules(Rules):
    def variables(self, job: Job) -> JsonObject:
        facts = dict(job.inputs)
        return {
            "language": NAMES[language_in(facts.pop("locale", "en"))],
            "maxWords": facts.pop("maxWords", _DEFAULT_WORDS),
            "tone": facts.pop("tone", "warm"),
            "facts": facts,
        }

    def check_output(self, job: Job, output: JsonObject) -> Iterator[Problem]:
        inputs = job.inputs
        language = language_in(inputs.get("locale", "en"))
        features = [*inputs["amenities"], *(inputs[name] for name in _FEATURES if name in inputs)]
        hotel = inputs.get("hotelName", "")
        given = amenities_in("\n".join([*features, f"{inputs.get('view', '')} view"]))
        given |= {implied for amenity in given for implied in _amenities().implied.get(amenity, ())}
        known = KnownFigures([*features, hotel], free_up_to=1)
        for name in inputs.keys() & {"sizeSquareMetres", "maxGuests"}:
            known.add_number(Decimal(str(inputs[name])))
        # "Two single beds" may come back as "2 lits simples".
        for count in _amenities().counts_in(" ".join(features)):
            known.add_number(count)
        for field, value in output.items():
            text = value if isinstance(value, str) else "\n".join(value)
            # A hotel called "Garden Spa" may be named, but its name vouches for neither.
            unnamed = re.sub(rf"\b{re.escape(hotel)}\b", ";", text, flags=re.IGNORECASE) if hotel else text
            if invented := amenities_in(unnamed) - given:
                yield Problem(field, f"names what the input lacks: {', '.join(sorted(invented))}")
            yield from (Problem(field, fault) for fault in known.faults(text, language))
            if _MARKUP.search(text):
                yield Problem(field, "must be plain text")
        if len(output["description"].split()) > (limit := inputs.get("maxWords", _DEFAULT_WORDS)):
            yield Problem("description", f"is longer than {limit} words")
        if in_wrong_script(output["description"], language):
            yield Problem("description", f"is not in {NAMES[language]}")


def amenities_in(text: str) -> set[str]:
    """Those that the text promises, in any of the five languages. "No balcony" promises none."""
    known = _amenities()
    found = set()
    for clause in _CLAUSE_END.split(_spaced(text)):
        for match in known.pattern.finditer(clause):
            before = clause[max(0, match.start() - _DENIAL_CHARS) : match.start()]
            if not _DENIED_BEFORE.search(before) and not _DENIED_AFTER.match(clause, match.end()):
                found.add(known.by_phrase[match[1]])
    return found - {""}


def _spaced(text: str) -> str:
    return _FILLER.sub("", re.sub(r"(?:[^\S\n]|[-_])+", " ", folded(text)))


class _Amenities:
    def __init__(self) -> None:
        words = wording("amenities")
        self.implied: dict[str, list[str]] = words["implied"]
        self._counts = {folded(word): int(count) for count, each in words["counts"].items() for word in each.split()}
        self.by_phrase = {
            _spaced(phrase): name
            for name, phrases in {**words["amenities"], "": words["harmless"]}.items()
            for phrase in phrases.split("|")
        }
        # Arabic joins "and", "with" and "the" to a word; all five languages add endings.
        self.pattern = re.compile(
            rf"\b(?:و?(?:[بل]?ال|لل|[بل])?)({any_of(self.by_phrase)})(?:e?s|ها|های|ی|ات|ا|ونه)?\b"
        )

    def counts_in(self, text: str) -> set[int]:
        return {self._counts[word] for word in re.findall(r"\w+", folded(text)) if word in self._counts}


_amenities = cache(_Amenities)
