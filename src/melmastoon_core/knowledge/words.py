"""Words in English, French, Arabic, Dari and Pashto, spelt one way however they were typed."""

import re
import unicodedata

_ARABIC_SCRIPT = {
    **dict.fromkeys("أإآٱ", "ا"),
    **dict.fromkeys("يىېۍئےۓ", "ی"),
    **dict.fromkeys("ةۀھہە", "ه"),
    "ك": "ک",
    "ګ": "گ",
    "ؤ": "و",
    # Vowel marks, the stretching stroke, the lone hamza, and marks of direction.
    **dict.fromkeys([*map(chr, range(0x64B, 0x660)), *"\u0670\u0640ء\u200d\u200e\u200f\u061c\u00ad"], ""),
    **{chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)},
}
_SPELLINGS = str.maketrans({**_ARABIC_SCRIPT, "œ": "oe", "æ": "ae"})
# Apart, `in` and `out` would be dropped as too common, and arriving would be the same as leaving.
_TWO_PARTS = re.compile(r"(check|log|sign)(?:ing)?[- ](in|out)\b|(wi)[- ](fi)\b|\b(e)-(mail)")
_HAS_TWO_PARTS = ("check", "log", "sign", "wi-", "wi f", "e-mail")
_WORD = re.compile(r"[^\W_]+")


def normalised(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold().translate(_SPELLINGS)


def words_of(text: str) -> list[str]:
    text = normalised(text)
    if any(start in text for start in _HAS_TWO_PARTS):
        text = _TWO_PARTS.sub(lambda found: "".join(filter(None, found.groups())), text)
    return _WORD.findall(text)


def word_set(text: str) -> frozenset[str]:
    return frozenset(words_of(text))


_COMMON_BY_LANGUAGE = {
    "en": word_set(
        "a about am an and any are as at be been being but by can could d did do does for from had has have he her "
        "his how i if in into is it its ll m many may me might much my of on or our please re s shall she should so "
        "some such t than that the their them then there these they this those to us ve was we were what when where "
        "which who whom why will with would you your"
    ),
    "fr": word_set(
        "à ai au aux avec avez c ce ces cet cette combien comment dans de des du elle en est et être il ils j je l la "
        "le les ma mes moi mon n ne nos notre nous ou où par peut peux plaît pour pourquoi puis qu quand que quel "
        "quelle quelles quels qui quoi sa se ses sont sur un une vos votre vous y"
    ),
    "ar": word_set(
        "أن أنا أو أي أين إلى التي الذي ذلك على عن عندكم في كم كيف لديكم لماذا لي ما ماذا متى مع من هذا هذه هل هناك هو "
        "هي و يمكن يمكنني يوجد توجد"
    ),
    "fa": word_set(
        "آن آیا از است این با باید برای به تا توانم چطور چگونه چند چه چیست چقدر دارد دارید در را شما شود کجا کجاست "
        "کدام که لطفا ما من می میشود میتوانم ها های هست هستند یا یک"
    ),
    "ps": word_set(
        "او ایا په ته تر تاسو څنګه څه څو څومره چې چېرې چیرته د دا ده دی دي زه زما سره شته شم شي کله کولای کولی کوم کې "
        "کېږي لپاره لري لرئ له نه هغه یو"
    ),
}
COMMON = frozenset().union(*_COMMON_BY_LANGUAGE.values())
# They count in a search, but are as sure a sign of their language.
_TELLING = {
    "en": word_set("not very room rooms staff great good"),
    "fr": word_set("pas tres trop mais chambre chambres personnel propre accueil"),
    "ar": frozenset[str](),
    "fa": word_set("بود نبود است بسیار"),
    "ps": word_set("وه وو دی ده په"),
}
_PASHTO_LETTER = re.compile("[ټځڅډړږښګڼېۍ]")
_DARI_LETTER = re.compile("[پچژگکی]")
_FRENCH_LETTER = re.compile("[éèêàçùô]")
_ARABIC_LETTER = re.compile("[\u0620-\u06d3]")
_ENOUGH_TO_TELL = 300


def language_of(text: str) -> str:
    """The likeliest of our five."""
    text = text[:_ENOUGH_TO_TELL].lower()
    words = set(words_of(text))

    def votes(language: str) -> int:
        return len(words & _COMMON_BY_LANGUAGE[language]) + 2 * len(words & _TELLING[language])

    # Names and words such as Wi-Fi stay in Latin letters, so a third in Arabic script is enough.
    if text.isascii() or 3 * sum(bool(_ARABIC_LETTER.match(word)) for word in words) < max(len(words), 1):
        return "fr" if votes("fr") + 0.5 * len(_FRENCH_LETTER.findall(text)) > votes("en") else "en"
    if _PASHTO_LETTER.search(text):
        return "ps"
    by_letters = "fa" if _DARI_LETTER.search(text) else "ar"
    return max(("ar", "fa", "ps"), key=lambda language: votes(language) + 1.5 * (language == by_letters))
