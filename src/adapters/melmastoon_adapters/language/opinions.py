"""Reads a review as clauses, each with its themes and whether it praises or blames."""

import re
from collections.abc import Iterator
from functools import cache
from operator import attrgetter
from typing import NamedTuple

import attrs
from Stemmer import Stemmer

from melmastoon_adapters.language.sentences import sentences_in
from melmastoon_adapters.language.spelling import folded, wording
from melmastoon_core.knowledge.words import language_of

_TOKEN = re.compile(r"\w[\w\u064b-\u065f\u200c]*(?:['’.,-]\w+)*|[,;:،؛()]| - ")
MARKUP = re.compile(r"</?[a-zA-Z][^<>]{0,200}>|&(?:amp|quot|nbsp|lt|gt);|\x1b\[[\d;]{0,20}m")
"""What exports from review sites leave in the text."""
_LINE_BREAK = re.compile(r"<(?:br ?/?|/p|/li)>", re.IGNORECASE)
_ELIDED = re.compile(r"^(?:[ldjnmsct]|qu)'")
_STEMMERS = {"en": "english", "fr": "french", "ar": "arabic"}
_PREFIXES = {"ar": ("", "ال", "و", "وال", "بال", "لل", "ب", "ف")}
_ENDINGS = {
    "en": ("", "s", "es", "'s"),
    "fr": ("", "s", "e", "es", "x"),
    "ar": ("", "ه", "ا", "ات", "ون", "ین", "ان", "ها", "هم"),
    "fa": ("", "ها", "های", "ی", "ان", "ش", "تر"),
    "ps": ("", "ه", "ی", "و", "ونه", "ان", "انو"),
}
_ROLES = ("negators", "negatorsAfter", "unnegators", "excess", "contrasts", "joiners", "personal", "dependent")
_BREAKS = frozenset({"pause", "contrasts", "joiners"})
_TURNING = frozenset({"negators", "negatorsAfter", "excess"})
_ROLE, _POLARITY = attrgetter("role"), attrgetter("polarity")
_NEGATION_REACH = 4
_REMEMBERED_WORDS = 100_000


@attrs.frozen(eq=False)
class Word:
    """One for each spelling, so that it is hashed by identity."""

    stem: str
    """Empty for punctuation."""
    role: str = ""
    polarity: int = 0
    theme: str | None = None
    after_and: bool = False
    """Arabic joins "and" to the next word."""


@attrs.define
class Clause:
    start: int
    end: int
    words: list[Word]
    themes: set[str]
    polarity: int
    contrasts: bool


class Sentence(NamedTuple):
    review: int
    language: str
    text: str
    words: list[Word]
    clauses: list[Clause]


def read(review: int, text: str) -> Iterator[Sentence]:
    language = language_of(text)
    lexicon = _lexicon(language)
    for sentence in sentences_in(_LINE_BREAK.sub("\n", text)):
        # Blanks of the same length keep the offsets true, so that quotes stay verbatim.
        tokens = list(_TOKEN.finditer(MARKUP.sub(lambda markup: " " * len(markup[0]), sentence)))
        words = [lexicon[token[0]] for token in tokens]
        if clauses := _clauses(tokens, words):
            yield Sentence(review, language, sentence, [word for word in words if word.stem], clauses)


def _clauses(tokens: list[re.Match[str]], words: list[Word]) -> list[Clause]:
    """Parts at commas and conjunctions, and rejoins what cannot stand alone, as in "bed and bath were dirty"."""
    clauses: list[Clause] = []
    breaks = [index for index, word in enumerate(words) if word.role in _BREAKS or word.after_and]
    first, contrasts = 0, False
    for stop in (*breaks, len(words)):
        if part := words[first:stop]:
            themes = {word.theme for word in part if word.theme}
            clause = Clause(tokens[first].start(), tokens[stop - 1].end(), part, themes, _polarity(part), contrasts)
            if clauses and _belong_together(clauses[-1], clause):
                last = clauses[-1]
                last.end = clause.end
                last.words += words[first - 1 : stop] if words[first - 1].role == "joiners" else part
                last.themes |= themes
                last.polarity += clause.polarity
            else:
                clauses.append(clause)
            contrasts = False
        if stop < len(words):
            contrasts |= words[stop].role == "contrasts"
            first = stop if words[stop].after_and else stop + 1
    return clauses


def _belong_together(last: Clause, clause: Clause) -> bool:
    if clause.contrasts:
        return False
    if not last.polarity and len(last.words) <= 3:
        return True
    has_subject = any(word.theme and not word.polarity for word in clause.words)
    return not has_subject and len(clause.words) <= 3 and last.polarity * clause.polarity >= 0


def _polarity(words: list[Word]) -> int:
    if _TURNING.isdisjoint(map(_ROLE, words)):
        return sum(map(_POLARITY, words))
    total = 0
    for index, word in enumerate(words):
        if word.polarity:
            before = words[max(0, index - _NEGATION_REACH) : index]
            after = words[index + 1 : index + 1 + _NEGATION_REACH]
            negated = any(each.role == "negators" for each in before) or any(
                each.role == "negatorsAfter" for each in after
            )
            # "Could not have been more helpful" is praise.
            if negated and not any(each.role == "unnegators" for each in (*before, word)):
                total -= word.polarity
            else:
                total += -1 if before and before[-1].role == "excess" else word.polarity
    if total or any(word.polarity for word in words):
        return total
    # With no word of opinion: "no hot water", "too hot".
    for index, word in enumerate(words):
        near = words[index + 1 : index + 3] if word.role == "negators" else ()
        if word.role == "negatorsAfter":
            near = words[max(0, index - 3) : index]
        if any(each.theme for each in near) or (word.role == "excess" and index + 1 < len(words)):
            return -1
    return 0


class _Lexicon(dict[str, Word]):
    """Each spelling is worked out once, when it is first met."""

    def __init__(self, language: str) -> None:
        listed = wording("opinions")[language]
        self._language = language
        self._roles = {word: role for role in _ROLES for word in folded(listed.get(role, "")).split()}
        self._themes = {word: theme for theme, words in listed["themes"].items() for word in folded(words).split()}
        self._polarities: dict[str, int] = {}
        for name, polarity in (("positive", 1), ("negative", -1)):
            self._polarities.update(dict.fromkeys(folded(listed[name]).split(), polarity))
        self._stem = Stemmer(_STEMMERS[language], 0).stemWord if language in _STEMMERS else str

    def __missing__(self, token: str) -> Word:
        if len(self) > _REMEMBERED_WORDS:
            self.clear()
        self[token] = word = self._word(token) if token[0].isalnum() else Word("", "pause")
        return word

    def _word(self, token: str) -> Word:
        text = _ELIDED.sub("", folded(token)) if self._language == "fr" else folded(token)
        stem = self._stem(text) or token
        role = self._roles.get(text, "")
        if not role and self._language == "ar" and self._roles.get(text.removeprefix("و")) == "negators":
            return Word(stem, "negators", after_and=True)
        for prefix in _PREFIXES.get(self._language, ("",)):
            for ending in _ENDINGS[self._language]:
                if text.startswith(prefix) and text.endswith(ending):
                    bare = text.removeprefix(prefix).removesuffix(ending)
                    if bare in self._polarities or bare in self._themes:
                        polarity, theme = self._polarities.get(bare, 0), self._themes.get(bare)
                        return Word(stem, role, polarity, theme, after_and=prefix.startswith("و"))
        return Word(stem, role)


_lexicon = cache(_Lexicon)
