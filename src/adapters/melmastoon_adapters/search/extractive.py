"""The tutor's answer without a model: the few sentences, rows or commands of the retrieved text that answer."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from melmastoon_adapters.search.quotes import Quote, joined, quotes_of
from melmastoon_adapters.search.terms import asked_about, term_of, terms
from melmastoon_core.capabilities.tutor_answer.question import SYNONYMS, earlier_question, surroundings
from melmastoon_core.capabilities.tutor_answer.replies import courtesy, without_source
from melmastoon_core.catalog.rules import Job
from melmastoon_core.json_values import JsonObject
from melmastoon_core.knowledge.markdown import Kind
from melmastoon_core.knowledge.values import GLOBAL_NAMESPACE, TRAIL, Passage
from melmastoon_core.knowledge.words import normalised, words_of

# How much of the question a place must cover, and how much less will do when its meaning is close.
_ENOUGH = 0.62
_ENOUGH_IF_SIMILAR = ((0.42, 0.45), (0.55, 0.0))
_SIMILAR_ENOUGH_TO_BE_ABOUT = 0.25
_SIMILAR_ENOUGH_IN_OTHER_WORDS = 0.55
_MAX_CHARS = 420
_MAX_LISTING_CHARS = 800
_MAX_QUESTION_TERMS = 60

# They frame a question, and its answer need not repeat them.
_FRAMING = frozenset(
    terms(
        "allowed available begin bring call close come cost end exist expensive fee find finish get give go happen "
        "have hello help here hi hotel hour just know late early like long look make mean need offer open "
        "page per policy possible price provide put really rule see serve set show start take tell thanks thing time "
        "try use want way work accept keep leave room store configure connect enable setup up "
        "accepte amener bonjour commence coûte disponible faire ferme heure horaire hôtel ouvert ouvre possible prix "
        "proposez servi tarif "
        "سعر تكلفة موعد مواعيد وقت ساعة يبدأ يفتح يغلق يقدم يتوفر متاح مسموح يسمح الفندق أريد "
        "قیمت ساعت زمان هوتل هتل باز شروع اجازه کنم بیاورم میخواهم وجود "
        "بیه وخت بجې پیل هوټل خلاص غواړم"
    )
)
_FRAMING_WEIGHT = 0.2
_EARLIER_WEIGHT = 0.8
_SYNONYMS = [frozenset(terms(" ".join(group))) for group in SYNONYMS]

_ASKS_HOW = re.compile(r"\b(how (do|can|to|should)|command|comment|کیف|چطور|چگونه|څنگه)\b")
_ASKS_TO_DO = re.compile(r"\bhow (?:to|(?:do|can|should) (?:i|we|you)) (.+)")
_KINDS_OF_ANSWER = (
    (
        re.compile(r"\b(when|what time|hours|how (late|early)|quand|heures?|horaires?|متی|ساعه|ساعت|وقت|کله|وخت)\b"),
        re.compile(r"\d\s?([ap]\.?m\b|h\b|[:h.]\d\d|(to|and|à|-|–|تا|الی|تر) ?\d)|\b(noon|midnight|midi|minuit)\b"),
    ),
    (
        re.compile(r"\b(how much|costs?|price|fee|charge|free|combien|prix|tarif|کم|سعر|قیمت|چقدر|څومره|بیه)\b"),
        re.compile(r"[$€£؋%]|\b(usd|eur|afn|aed|euros?|dollars?|free|gratuit\w*|مجان\w*|رایگان|افغان\w*|درهم|ریال)"),
    ),
    (re.compile(r"\b(how (many|long|big|large|old)|limit|maximum)\b"), re.compile(r"\d")),
)
_REFERS_BACK = re.compile(
    r"(It|Its|They|This|That|These|Those|Otherwise|Then|But|However|After that|Il|Elle|Ils|Elles|Cela|Sinon)\b"
)


class _Term(NamedTuple):
    term: str
    synonyms: frozenset[str]
    weight: float

    def found_in(self, text: frozenset[str]) -> float:
        return 1 if self.term in text else 0.9 if self.synonyms & text else 0


class _Place(NamedTuple):
    """A retrieved passage, taken apart."""

    number: int
    passage: Passage
    quotes: list[Quote]
    heading: frozenset[str]
    above: frozenset[str]
    everything: frozenset[str]

    @classmethod
    def of(cls, number: int, passage: Passage) -> "_Place":
        quotes = quotes_of(passage.text)
        heading = frozenset(terms(passage.heading.rpartition(TRAIL)[2] or passage.title))
        above = frozenset(terms(f"{passage.title} {passage.heading}"))
        return cls(number, passage, quotes, heading, above, above.union(*(quote.terms for quote in quotes)))


class _Question(NamedTuple):
    """The kind of answer that is wanted."""

    asks_how: bool
    asks_what_is: bool
    expected: list[re.Pattern[str]]
    verb: str
    """What the user wants to do, as it was typed."""

    @classmethod
    def of(cls, text: str) -> "_Question":
        text = normalised(text)
        expected = [answers for asks, answers in _KINDS_OF_ANSWER if asks.search(text)]
        if thing := asked_about(text):
            expected.append(re.compile(rf"^(an? |the )?{re.escape(thing)}( is| are|,|:) "))
        task = _ASKS_TO_DO.search(text)
        verb = next(iter(words_of(task[1])), "") if task else ""
        return cls(bool(_ASKS_HOW.search(text)), bool(thing), expected, verb)

    def is_met_by(self, quote: Quote) -> bool:
        return any(pattern.search(normalised(quote.text)) for pattern in self.expected)


def answer(job: Job) -> JsonObject:
    question = job.inputs["question"]
    places = [_Place.of(number, passage) for number, passage in enumerate(job.passages, 1)]
    earlier, around = earlier_question(job.inputs), surroundings(job.inputs)
    own = _weighted(terms(question), places)
    # `How do I use this?` is about the last question, or else about the page.
    has_subject = any(each.term not in _FRAMING for each in own)
    borrowed = earlier or ("" if has_subject else around)
    more = _weighted(set(terms(borrowed)) - {each.term for each in own}, places, _EARLIER_WEIGHT)
    # A route has words that no document uses, and that nobody asked about.
    asked = own + [each for each in more if earlier or any(each.found_in(place.above) for place in places)]
    best, kind = None, _Question.of(f"{earlier} {question}" if has_subject else question)
    if asked and not courtesy(question):
        # A follow-up may also change the subject, as in `And the pool?`. Its own words must be answered either way.
        needed = [each for each in (own if has_subject else asked) if each.term not in _FRAMING] or asked
        best = max(_candidates(places, asked, needed, kind, around), key=lambda each: each[0], default=None)
    if best is None:
        return {"answer": without_source(question), "sources": []}
    _, place, at = best
    return {"answer": joined(_excerpt(place, at, asked, kind)), "sources": [place.number]}


def _weighted(words: Iterable[str], places: Sequence[_Place], scale: float = 1) -> list[_Term]:
    weighted = []
    for term in sorted(set(words))[:_MAX_QUESTION_TERMS]:
        found = _Term(term, frozenset().union(*(group for group in _SYNONYMS if term in group)), 0)
        holders = sum(bool(found.found_in(place.everything)) for place in places)
        rarity = 1 / math.sqrt(1 + holders / 2)
        weighted.append(found._replace(weight=scale * rarity * (_FRAMING_WEIGHT if term in _FRAMING else 1)))
    return weighted


def _share(asked: Sequence[_Term], *texts: tuple[frozenset[str], float]) -> float:
    """How much of the question these texts cover, each at its own worth."""
    covered = sum(each.weight * max(each.found_in(text) * worth for text, worth in texts) for each in asked)
    return covered / sum(each.weight for each in asked)


def _candidates(
    places: Sequence[_Place], asked: list[_Term], needed: list[_Term], question: _Question, around: str
) -> Iterator[tuple[float, _Place, int]]:
    page = frozenset(terms(around))
    # In a small namespace most words of any question are missing, so all its scores are low.
    top_scores = {each.passage.namespace: each.passage.score for each in sorted(places, key=lambda p: p.passage.score)}
    for place in places:
        similarity = place.passage.similarity or 0
        enough = min([_ENOUGH, *(share for least, share in _ENOUGH_IF_SIMILAR if similarity >= least)])
        is_own = place.passage.namespace != GLOBAL_NAMESPACE
        if _share(needed, (place.everything, 1)) < enough or not (is_own or _is_about(place, needed, question)):
            continue
        prior = 0.4 * place.passage.score / (top_scores[place.passage.namespace] or 1) + 0.1 * bool(page & place.above)
        prior += 0.35 * _share(asked, (place.heading, 1))
        if is_own:
            # To a hotel, a suite is a room. Only a question of how to do something may well be about the software.
            prior += 0.2 if question.asks_how else 0.8 * _share(needed, (place.everything, 1))
        # `Add documents` fits `How do I add a document?` better than `Add documents for customers` does.
        prior += 0.15 * sum(each.term in place.heading for each in asked) / (len(place.heading) or 1)
        if question.asks_what_is and place.passage.heading == place.passage.title:
            # A page opens by saying what its subject is.
            prior += 0.2 * _share(asked, (place.heading, 1))
        if question.asks_how and any(quote.kind is Kind.CODE for quote in place.quotes):
            prior += 0.08
        for at, quote in enumerate(place.quotes):
            beside = place.quotes[max(at - 1, 0) : at + 2]
            near = frozenset().union(*(each.terms for each in beside if not _are_siblings(each, quote)))
            elsewhere = place.everything, 0.4 if quote.kind is Kind.PROSE else 0.2
            headings = (place.heading, 1.0), (place.above, 0.8)
            if _share(needed, (quote.terms, 1), (place.above, 1), (near, 0.8), elsewhere) < enough:
                continue
            score = prior + _share(asked, (quote.terms, 1), *headings, (near, 0.5), (place.everything, 0.25))
            score += 0.25 * question.is_met_by(quote)
            yield score - 0.01 * min(at, 5), place, at


def _is_about(place: _Place, subject: list[_Term], question: _Question) -> bool:
    """The platform's pages mention breakfast and parking in passing, which is no answer about a hotel's."""
    if (place.passage.similarity or 0) < _SIMILAR_ENOUGH_IN_OTHER_WORDS:
        if question.verb:
            return _tells_how(place, subject, question.verb)
        if question.asks_what_is and len(subject) == 1 and not _defines(place, subject[0], question):
            return False
    if any(each.term in place.above for each in subject):
        return True
    # Code is full of example values.
    said = frozenset().union(*(quote.terms for quote in place.quotes if quote.kind is not Kind.CODE))
    named = [each.term for each in subject if each.term in said]
    if not named and not question.asks_how:
        return False
    if any(key <= set(named) for key in _row_names(place)):
        return True
    if len(named) < 2 and question.expected and not any(map(question.is_met_by, place.quotes)):
        return False
    if place.passage.similarity is None:
        together = any(quote.terms.issuperset(named) for quote in place.quotes)
        return together and (len(named) > 1 or question.asks_how)
    return place.passage.similarity >= _SIMILAR_ENOUGH_TO_BE_ABOUT


def _tells_how(place: _Place, subject: list[_Term], verb: str) -> bool:
    """A manual gives a task's verb as it was asked, or a synonym: an `approval rate` approves no rate."""
    action = next((each for each in subject if each.term == term_of(verb)), None)
    rest = [each for each in subject if not each.found_in(place.above)]
    if action is None:
        # A verb such as `use` says nothing, so the heading must name the thing.
        is_named = not rest or any(each.found_in(place.heading) for each in subject)
    else:
        by_synonym = len(subject) > 1 and bool((action.synonyms - {action.term}) & place.heading)
        # The verb of a page's title says nothing of each thing that the page mentions.
        heading = place.passage.heading.rpartition(TRAIL)[2] if rest else place.passage.heading
        is_named = by_synonym or verb in words_of(heading or place.passage.title)
    return any(
        all(each.found_in(quote.terms) for each in rest) and (is_named or verb in words_of(quote.text))
        for quote in place.quotes
        # Rows name options and fields, and `--tenant` under `delete` deletes no tenant.
        if quote.kind is not Kind.TABLE or (is_named and not (rest and action))
    )


def _defines(place: _Place, thing: _Term, question: _Question) -> bool:
    """By a sentence, a row, a heading of its own, or the opening of its page."""
    opens_page = place.passage.heading == place.passage.title and thing.term in place.heading
    return (
        opens_page or {thing.term} in (place.heading, *_row_names(place)) or any(map(question.is_met_by, place.quotes))
    )


def _row_names(place: _Place) -> list[set[str]]:
    first_cells = (re.split(": | – ", quote.text)[0] for quote in place.quotes if quote.kind is Kind.TABLE)
    return [set(name) for name in map(terms, first_cells) if name]


def _are_siblings(one: Quote, other: Quote) -> bool:
    """Rows and items are about different things, however near each other."""
    return one.block == other.block and one.kind in (Kind.TABLE, Kind.LIST)


def _excerpt(place: _Place, at: int, asked: list[_Term], question: _Question) -> list[Quote]:
    """The best quote, with what it cannot be understood without."""
    quotes, best = place.quotes, place.quotes[at]
    subject = [each for each in asked if each.term not in _FRAMING]
    # Where the headings say as much of the question as this quote does, the section as a whole is the answer.
    whole = not any(each.found_in(best.terms) > each.found_in(place.above) for each in subject)
    start = end = at
    if _is_question(best) and at + 1 < len(quotes):
        start, end, whole = at + 1, at + 1, True
    elif best.kind is Kind.LIST and question.asks_how and best.text[0].isdigit():
        start, whole = next(index for index, each in enumerate(quotes) if each.block == best.block), True
    elif whole and at <= 2 and _REFERS_BACK.match(best.text):
        start = 0
    elif at and quotes[at - 1].kind is Kind.PROSE:
        start -= best.kind is Kind.CODE or bool(_REFERS_BACK.match(best.text))

    def belongs(last: Quote, following: Quote) -> bool:
        if _are_siblings(last, following):
            as_good = all(each.found_in(following.terms) >= each.found_in(best.terms) for each in asked)
            return whole or as_good or best.block != following.block
        if following.kind is not Kind.PROSE:
            return last.kind is Kind.PROSE and (whole or (question.asks_how and following.kind is Kind.CODE))
        on_subject = any(each.term in following.terms for each in subject)
        goes_on = on_subject or (_REFERS_BACK.match(following.text) and not question.is_met_by(best))
        return (
            end - start < 2
            and last.kind is not Kind.CODE
            and (whole or (bool(goes_on) and following.block == last.block))
        )

    while end + 1 < len(quotes) and not _is_question(following := quotes[end + 1]):
        limit = _MAX_CHARS if following.kind is Kind.PROSE else _MAX_LISTING_CHARS
        fits = sum(len(each.text) for each in quotes[start : end + 2]) <= limit
        if not (_announces(quotes[end]) or (fits and belongs(quotes[end], following))):
            break
        end += 1
    first = next(index for index, each in enumerate(quotes) if each.block == quotes[start].block)
    introduction = quotes[first - 1 : first] if first and quotes[start].kind is Kind.LIST else []
    return [*filter(_announces, introduction), *quotes[start : end + 1]]


def _is_question(quote: Quote) -> bool:
    return quote.kind is Kind.PROSE and quote.text.endswith(("?", "؟"))


def _announces(quote: Quote) -> bool:
    """`We accept:`, or a label such as `Pets` on a line of its own."""
    text = quote.text
    is_label = len(text.split()) <= 3 and text[-1].isalpha() and not any(c == ":" or c.isdigit() for c in text)
    return quote.kind is Kind.PROSE and (text.endswith(":") or is_label)
