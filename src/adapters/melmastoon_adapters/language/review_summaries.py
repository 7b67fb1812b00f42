"""`review.summarize` without a model: themes counted over every review, and a summary in the guests' own words."""

import gc
import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from html import unescape
from itertools import islice, repeat
from operator import attrgetter
from typing import NamedTuple

from melmastoon_adapters.language.opinions import MARKUP, Sentence, Word, read
from melmastoon_adapters.language.review_rules import DEFAULT_SENTENCES, DEFAULT_THEMES, MAX_QUOTE_CHARS
from melmastoon_adapters.language.spelling import language_in
from melmastoon_core.catalog.rules import Job
from melmastoon_core.errors import InvalidInput
from melmastoon_core.json_values import JsonObject

_QUOTES = 3
# A side with less than this share of the opinions does not make a theme mixed.
_MINORITY = 0.25
# The commonest complaint gets a sentence of the summary when this share of the reviews make it.
_COMMON_COMPLAINT = 0.1
_SHORTLIST = 2000
_MIN_WORDS, _MAX_WORDS = 4, 30
_WORDS_A_SENTENCE = 9
_OPINION_WEIGHT = 2.0
# What is left of the worth of an excerpt that gives no opinion or cannot stand alone, and of a word already said.
_ASIDE = 0.75
_REPEAT = 0.3
_STEM = attrgetter("stem")


class Excerpt(NamedTuple):
    text: str
    words: list[Word]
    polarity: int


def summarize(job: Job) -> JsonObject:
    # It has a worker process to itself, and makes no cycles. Looking for them took a quarter of its time.
    gc.disable()
    try:
        return _summarize(job)
    finally:
        gc.enable()


def _summarize(job: Job) -> JsonObject:
    reviews = job.inputs["reviews"]
    sentences = [sentence for index, review in enumerate(reviews) for sentence in read(index, review["text"])]
    if not sentences:
        raise InvalidInput.at("inputs.reviews", "has no words to summarise")
    weights = _word_weights(sentences)
    leanings: Counter[int] = Counter()
    for sentence in sentences:
        leanings[sentence.review] += sum(clause.polarity for clause in sentence.clauses)
    themes = _themes(sentences, weights)
    worst = max(themes, key=lambda theme: theme["negative"], default=None)
    complaint = worst["name"] if worst and worst["negative"] >= max(2, _COMMON_COMPLAINT * len(reviews)) else None
    languages = Counter(sentence.language for sentence in sentences)
    language = language_in(job.inputs.get("locale", ""))
    language = language if language in languages else languages.most_common(1)[0][0]
    length = int(job.inputs.get("maxSentences", DEFAULT_SENTENCES))
    return {
        "summary": _summary([each for each in sentences if each.language == language], weights, length, complaint),
        "sentiment": _sentiment(*_sides(leanings)),
        "themes": themes[: int(job.inputs.get("maxThemes", DEFAULT_THEMES))],
        "reviewsRead": len(reviews),
    }


def _word_weights(sentences: list[Sentence]) -> dict[str, float]:
    """How likely each word is in a verdict on these reviews. Short sentences with an opinion are most like one."""
    # Sentences of one weight are counted together, which is several times faster than adding word by word.
    alike: dict[float, list[Word]] = defaultdict(list)
    total = 0.0
    for sentence in sentences:
        share = (1 if any(clause.polarity for clause in sentence.clauses) else 0.3) / (len(sentence.words) + 5)
        total += share
        alike[share] += dict.fromkeys(sentence.words)
    weights: dict[str, float] = defaultdict(float)
    for share, words in alike.items():
        for word, count in Counter(words).items():
            if word.role != "personal":
                weights[word.stem] += count * share * (_OPINION_WEIGHT if word.polarity else 1)
    return {stem: min(1.0, weight / total) for stem, weight in weights.items()}


def _summary(sentences: list[Sentence], weights: dict[str, float], length: int, complaint: str | None) -> str:
    """Takes in turn the excerpt that best raises the weight covered, for the words that it spends."""
    excerpts = {excerpt.text: excerpt for sentence in sentences for excerpt in _excerpts(sentence)}.values()
    usable = [each for each in excerpts if _MIN_WORDS <= len(each.words) <= _MAX_WORDS] or list(excerpts)
    left = dict(weights)
    if len(usable) > _SHORTLIST:
        usable = _shortlist(usable, weights, complaint)
    covered, spent = 0.0, _WORDS_A_SENTENCE * min(length, 2)

    def gain(excerpt: Excerpt) -> float:
        is_aside = not excerpt.polarity or excerpt.words[0].role == "dependent"
        return _weight(excerpt, left) * (_ASIDE if is_aside else 1)

    def worth(excerpt: Excerpt) -> float:
        return (covered + gain(excerpt)) / (spent + len(excerpt.words))

    chosen: list[str] = []
    while usable and len(chosen) < length:
        is_last_chance = complaint and 0 < len(chosen) == length - 1
        complaints = [each for each in usable if _blames(each, complaint)] if is_last_chance else []
        best = max(complaints or usable, key=worth)
        if _blames(best, complaint):
            complaint = None
        covered, spent = covered + gain(best), spent + len(best.words)
        chosen.append(_as_sentence(best.text))
        stems = {word.stem for word in best.words}
        for stem in stems & left.keys():
            left[stem] *= _REPEAT
        usable = [each for each in usable if not _repeats(each, best, stems)]
    return " ".join(chosen)


def _shortlist(excerpts: list[Excerpt], weights: dict[str, float], complaint: str | None) -> list[Excerpt]:
    """So that each further sentence of the summary does not weigh every excerpt again."""
    ranked = sorted(excerpts, key=lambda excerpt: -_typical(excerpt, weights))
    complaints = (each for each in ranked[_SHORTLIST:] if _blames(each, complaint)) if complaint else ()
    return [*ranked[:_SHORTLIST], *islice(complaints, _SHORTLIST)]


def _typical(excerpt: Excerpt, weights: dict[str, float]) -> float:
    return _weight(excerpt, weights) / (len(excerpt.words) + _WORDS_A_SENTENCE)


def _weight(excerpt: Excerpt, weights: dict[str, float]) -> float:
    return sum(map(weights.get, dict.fromkeys(map(_STEM, excerpt.words)), repeat(0.0)))


def _blames(excerpt: Excerpt, theme: str | None) -> bool:
    return theme is not None and excerpt.polarity < 0 and any(word.theme == theme for word in excerpt.words)


def _repeats(excerpt: Excerpt, chosen: Excerpt, stems: set[str]) -> bool:
    """Whether it has no theme and no word of opinion that the chosen one lacks."""
    points = [word for word in excerpt.words if word.polarity or word.theme] or excerpt.words
    return chosen.text in excerpt.text or excerpt.text in chosen.text or all(word.stem in stems for word in points)


def _excerpts(sentence: Sentence) -> Iterator[Excerpt]:
    clauses = sentence.clauses
    whole = sentence.text[clauses[0].start : clauses[-1].end]
    polarities = [clause.polarity for clause in clauses]
    yield Excerpt(whole, sentence.words, max(polarities) or min(polarities))
    if len(clauses) > 1:
        for clause in clauses:
            if clause.polarity:
                yield Excerpt(sentence.text[clause.start : clause.end], clause.words, clause.polarity)


def _as_sentence(text: str) -> str:
    text = " ".join(MARKUP.sub(lambda markup: unescape(markup[0]) if markup[0][0] == "&" else "", text).split())
    if text.count("(") > text.count(")"):
        text += ")"
    if len(text) > 2 * MAX_QUOTE_CHARS:
        text = text[: 2 * MAX_QUOTE_CHARS].rsplit(" ", 1)[0] + ".."
    return f"{text[0].upper()}{text[1:]}."


def _themes(sentences: list[Sentence], weights: dict[str, float]) -> list[JsonObject]:
    leanings: dict[str, Counter[int]] = defaultdict(Counter)
    quotes: dict[str, dict[str, Excerpt]] = defaultdict(dict)
    for sentence in sentences:
        earlier: set[str] = set()
        for clause in sentence.clauses:
            # In "the room was big but dark", the second clause is still about the room.
            inherits = clause.contrasts and not clause.themes and len(clause.words) <= 3
            for theme in earlier if inherits else clause.themes:
                leanings[theme][sentence.review] += clause.polarity
                text = sentence.text[clause.start : clause.end] if len(clause.words) > 2 else sentence.text
                if not inherits and len(text) <= MAX_QUOTE_CHARS:
                    quotes[theme][text.lower()] = Excerpt(text, clause.words, clause.polarity)
            earlier = clause.themes
    themes = []
    for name in sorted(leanings, key=lambda name: (-len(leanings[name]), name)):
        positive, negative = _sides(leanings[name])
        themes.append(
            {
                "name": name,
                "sentiment": _sentiment(positive, negative),
                "count": len(leanings[name]),
                "positive": positive,
                "negative": negative,
                "quotes": _quotes(list(quotes[name].values()), weights, positive, negative),
                "reviews": list(leanings[name]),
            }
        )
    return themes


def _quotes(excerpts: list[Excerpt], weights: dict[str, float], positive: int, negative: int) -> list[str]:
    """The most typical of the larger side, and one of the other."""
    typical = partial(_typical, weights=weights)
    side = 1 if positive >= negative else -1
    other = heapq.nlargest(1, (each for each in excerpts if each.polarity * side < 0), key=typical)
    main = [each for each in excerpts if each.polarity * side > 0] or [each for each in excerpts if not each.polarity]
    return [each.text for each in (*heapq.nlargest(_QUOTES - len(other), main, key=typical), *other)]


def _sides(leanings: Counter[int]) -> tuple[int, int]:
    return sum(each > 0 for each in leanings.values()), sum(each < 0 for each in leanings.values())


def _sentiment(positive: int, negative: int) -> str:
    if not positive + negative:
        return "neutral"
    if min(positive, negative) >= _MINORITY * (positive + negative):
        return "mixed"
    return "positive" if positive > negative else "negative"
