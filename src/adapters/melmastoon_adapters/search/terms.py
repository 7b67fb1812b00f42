"""The words that count in a text: normalised, stemmed, and without the commonest.

A word's script picks its stemmer, never a guess at the language, so a short query stems as the documents did.
"""

import functools
import re
import unicodedata

from Stemmer import Stemmer

from melmastoon_core.knowledge.words import COMMON, normalised, words_of

_MAX_WORD_CHARS = 64
# It also takes the endings off most French words, once their accents are gone.
_LATIN = Stemmer("english", 0)
_FRENCH_PLURAL = re.compile(r"(?<=[a-z]{3}[^e])aux$")
# Articles and joined prepositions, then plural and possessive endings, around a stem of three letters or more.
_ARABIC_SCRIPT = re.compile(
    r"(?:[وف]?(?:[بک]?ال|لل))?([\u0620-\u06d3]{3,}?)(?:ات|ان|ون|ین|ونه|ونو|گان|های|ها|کم|یه|ه|ی|و)?"
)
_ASKS_WHAT_IS = re.compile(r"what(?: is| are|'s|’s| (?:can|does)(?=.* do$)) (?:an? |the )?(.{1,40}?)(?: do)?")
_DEFINES = re.compile(r"(.{1,40}?) (?:is|are) ")


def asked_about(question: str) -> str:
    """The thing in `What is a tenant?` or `What does the tutor do?`. Empty for any other question."""
    found = _ASKS_WHAT_IS.fullmatch(normalised(question).strip(" ?"))
    return found[1] if found else ""


def definition_of(thing: str) -> str:
    """A term that no word has. The pages that mention a thing most are rarely the one that says what it is."""
    return "=" + " ".join(terms(thing))


def definitions_in(text: str) -> list[str]:
    found = _DEFINES.match(text)
    return [definition_of(found[1])] if found and terms(found[1]) else []


def terms(text: str) -> list[str]:
    return list(filter(None, map(term_of, words_of(text))))


@functools.lru_cache(maxsize=100_000)
def term_of(word: str) -> str:
    """Empty for a word that does not count."""
    if word in COMMON or len(word) > _MAX_WORD_CHARS:
        return ""
    if not word.isascii():
        if found := _ARABIC_SCRIPT.fullmatch(word):
            return found[1]
        word = "".join(letter for letter in unicodedata.normalize("NFD", word) if not unicodedata.combining(letter))
    stem: str = _LATIN.stemWord(_FRENCH_PLURAL.sub("al", word))
    return stem
