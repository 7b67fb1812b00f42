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
_PASHTO_LETTERS = frozenset("ټځڅډړږښګڼېۍ")
_DARI_LETTERS = frozenset("پچژگکی")
_ARABIC_LETTER = re.compile("[\u0620-\u06d3\ufb50-\ufefc]")


def language_of(text: str) -> str:
    """A guess among our five, good enough to choose a stock sentence."""
    words, letters = words_of(text), set(text.casefold())
    votes = {language: float(sum(word in common for word in words)) for language, common in _COMMON_BY_LANGUAGE.items()}
    if not _ARABIC_LETTER.search(text):
        return "fr" if votes["fr"] + 0.5 * bool(letters & set("éèêàçùô")) > votes["en"] else "en"
    if letters & _PASHTO_LETTERS:
        return "ps"
    votes["fa" if letters & _DARI_LETTERS else "ar"] += 1.5
    return max(("ar", "fa", "ps"), key=votes.__getitem__)
