"""What is known about a question beyond its own words."""

import re

from melmastoon_core.json_values import JsonObject
from melmastoon_core.knowledge.words import COMMON, word_set, words_of

_LEADS_ON = word_set("and also then but et aussi mais و او هم وماذا")
_POINTS_BACK = word_set("it its that this they them those these one ça cela ذلك هذا آن این هغه دا")
_ONLY_ASKS = word_set("long cost price time open close free coûte prix heure")
_IN_EVERY_ROUTE = word_set("console api app www http https index html tab button btn menu link page view")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_RECENT_CLICKS = 3
_EARLIER_CHARS = 300

SYNONYMS = tuple(
    map(
        word_set,
        (
            "pet pets dog dogs cat cats animal animals",
            "chien chiens chat chats animal animaux",
            "wifi internet wireless",
            "parking park car garage",
            "parking voiture garer stationnement garage",
            "child children kid kids",
            "luggage baggage bags suitcase suitcases",
            "gym fitness",
            "smoking smoke cigarette cigarettes vaping",
            "checkin arrival arrive",
            "checkout departure",
            "cot crib baby",
            "pay payment",
            "credit debit visa mastercard",
            "swim swimming pool",
            "noise noisy loud quiet",
            "booking reservation",
            "shuttle transfer",
            "delete remove erase",
            "sdk client",
            "login signin",
            "change edit update set",
            "create make generate",
            "add upload import",
            "إفطار الإفطار فطور الفطور",
            "صبحانه ناشتا",
        ),
    )
)
"""What guests and documents call the same thing. Without an embedding model, nothing else connects them."""


def earlier_question(inputs: JsonObject) -> str:
    """The question that this one follows up, as in `And on Sundays?`. Empty if this one stands alone."""
    if not _is_follow_up(inputs["question"]):
        return ""
    asked = [turn["text"][:_EARLIER_CHARS] for turn in inputs.get("history", ()) if turn["role"] == "user"]
    return next((text for text in reversed(asked) if not _is_follow_up(text)), asked[-1] if asked else "")


def surroundings(inputs: JsonObject) -> str:
    """The words of the user's page and last clicks, without the ids in them."""
    context = inputs.get("context", {})
    places = [context.get("route", "").partition("?")[0], *context.get("recentClicks", ())[-_RECENT_CLICKS:]]
    spaced = _CAMEL_HUMP.sub(" ", " ".join(places))
    return " ".join(word for word in dict.fromkeys(words_of(spaced)) if word.isalpha() and word not in _IN_EVERY_ROUTE)


def other_words(question: str) -> str:
    words = word_set(question)
    return " ".join(word for group in SYNONYMS if group & words for word in sorted(group - words))


def _is_follow_up(question: str) -> bool:
    words = words_of(question)
    own = [word for word in words if word not in COMMON and word not in _ONLY_ASKS]
    leads_on = bool(words) and (words[0] in _LEADS_ON or words[:2] in (["what", "about"], ["how", "about"]))
    return not own or (len(own) <= 3 and (leads_on or not _POINTS_BACK.isdisjoint(words)))
