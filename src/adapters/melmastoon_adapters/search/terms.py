"""The words that count in a text: lower case, stemmed, and without the commonest."""

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

_QUESTION_WORDS = "am can could did do does from has have how i me my please should what when where which who why would"
_ANALYZER = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.lowercase())
    .filter(Filter.stopword("english"))
    .filter(Filter.custom_stopword([*_QUESTION_WORDS.split(), "we", "you", "your", "our"]))
    .filter(Filter.stemmer("english"))
    .build()
)


def terms(text: str) -> list[str]:
    return _ANALYZER.analyze(text)
