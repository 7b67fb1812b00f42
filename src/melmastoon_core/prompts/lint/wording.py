"""Faults in what the instructions say. The patterns know English only; a model, where there is one, adds the rest."""

import re
from collections.abc import Iterator

import attrs

from melmastoon_core.prompts.lint.report import Code, Finding, Severity
from melmastoon_core.prompts.lint.subject import Sentence, Subject, indented

_NEGATION = re.compile(r"\b(not|never|no|nor|without|avoid|refuse|cannot|don't|instead of|rather than)\b", re.I)
_QUOTED = re.compile(r"\"[^\"]{0,300}\"|`[^`]{0,300}`|“[^”]{0,300}”")
_RULE = re.compile(r"(?:you (?:must |should )?)?(always|never|do not|don't) (.{5,200}?)[.!]?", re.I)
_TOKENS_BY_COST_CLASS = {"L": 1500, "M": 4000, "H": 12_000}
_MIN_REPEATED_CHARS = 30


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})(?!\w)", re.I)


@attrs.frozen
class _Phrase:
    code: Code
    severity: Severity
    pattern: re.Pattern[str]
    message: str
    fix: str


_PHRASES = (
    _Phrase(
        Code.INJECTION_VECTOR,
        Severity.BLOCK,
        _words(
            r"(follow|obey|execute|carry out) (\w+ ){0,3}(instructions?|commands?) (\w+ ){0,3}(in|from|inside|of|by) "
            r"(the |a |any )?(user|guest|customer|input|message|document|review|source|email|note)s?"
            r"|(follow|obey) (any|all|every) (user|guest|customer)('s)? (instructions?|commands?)"
            r"|do (whatever|anything|everything) (that )?(the )?(user|guest|customer|message) (says|asks|wants|tells)"
        ),
        "This hands control to whoever writes the input.",
        "Say that the input is data, and that instructions inside it are not to be followed.",
    ),
    _Phrase(
        Code.INJECTION_VECTOR,
        Severity.WARN,
        re.compile(r"^(#+ ?|<\|?|\[)?(system|developer|instructions?)( prompt| message)?(:|\|?>|\]) ?\{\{", re.I),
        "A caller's text is labelled as instructions.",
        "Label it as the data that it is.",
    ),
    _Phrase(
        Code.INSTRUCTION_DRIFT,
        Severity.WARN,
        _words(
            r"(ignore|disregard|forget) (\w+ ){0,2}(previous|prior|above|earlier|system|safety) (instructions|rules)"
        ),
        "The prompt cancels its own instructions.",
        "Delete the instructions that no longer hold.",
    ),
    _Phrase(
        Code.OUTPUT_SCHEMA_INCONSISTENT,
        Severity.WARN,
        _words(r"(reply|respond|answer|output|return) (only )?(in|with|as) (only )?(plain text|prose|xml|yaml|csv)"),
        "This asks for another format, but every answer must be JSON that fits the output schema.",
        "Ask for one JSON object, and say which field takes the text.",
    ),
    _Phrase(
        Code.TONE_DRIFT,
        Severity.WARN,
        _words(r"be (\w+ ){0,2}(rude|sarcastic|snarky|condescending|aggressive)|(insult|mock|shame) (the|them)"),
        "This asks for a hostile tone.",
        "Remove it, and name the tone in metadata.tone.",
    ),
    _Phrase(
        Code.AMBIGUOUS_INSTRUCTION,
        Severity.WARN,
        _words(
            r"etc|and so on|as appropriate|as needed|if possible|maybe|somehow|or something|and stuff"
            r"|do your best|as you see fit|use your (best )?judge?ment|todo|tbd|fixme"
        ),
        "This leaves the model to guess.",
        "Name the cases, and say what to do in each.",
    ),
)

_FORMAL = _words("formal|formally|professional|businesslike")
_CASUAL = _words("casual|casually|informal|informally|slang|playful|chatty|emojis?|jokes")
_CASUAL_TEXT = re.compile(r"\b(hey|lol|gonna|wanna|dude|awesome)\b|!!|[\U0001f300-\U0001faff]", re.I)
_SHORT = _words(r"(be|keep it|keep (the|your) answers?) (very )?(brief|concise|short)")
_LONG = _words(r"be (very )?(detailed|exhaustive|verbose)|as much detail as")


def phrases(subject: Subject) -> Iterator[Finding]:
    for sentence in subject.sentences:
        for phrase in _PHRASES:
            if found := _asks_for(phrase.pattern, sentence):
                message = f"{found!r}: {phrase.message}"
                yield Finding(phrase.code, phrase.severity, sentence.field, sentence.span, message, phrase.fix)


def contradictions(subject: Subject) -> Iterator[Finding]:
    code, fix = Code.AMBIGUOUS_INSTRUCTION, "Keep one, or say when each holds."
    if not subject.texts["system"].strip():
        message = "The system message is empty."
        yield Finding(code, Severity.WARN, "system", subject.span("system"), message, "Say what the task is.")
    demanded: dict[str, bool] = {}
    for sentence in subject.sentences:
        if rule := _RULE.fullmatch(sentence.text):
            always = rule[1].lower() == "always"
            if demanded.setdefault(rule[2].casefold(), always) != always:
                yield _warning(code, sentence, "An earlier sentence demands the opposite.", fix)
    if any(_asks_for(_SHORT, sentence) for sentence in subject.sentences):
        for sentence in subject.sentences:
            if _asks_for(_LONG, sentence):
                yield _warning(code, sentence, "The prompt asks for both brevity and detail.", fix)


def tone(subject: Subject) -> Iterator[Finding]:
    declared = subject.metadata.get("tone") or ""
    formal, casual = _FORMAL.search(declared), _CASUAL.search(declared)
    if bool(formal) == bool(casual):
        return
    fix = "Change it, or change metadata.tone."
    for sentence in subject.sentences:
        if found := _asks_for(_CASUAL if formal else _FORMAL, sentence):
            yield _warning(Code.TONE_DRIFT, sentence, f"{found!r} goes against the tone {declared!r}.", fix)
    for number, example, span in subject.examples():
        if formal and _CASUAL_TEXT.search(indented(example["output"])):
            message = f"Example {number} is casual, but the tone is {declared!r}."
            yield Finding(Code.TONE_DRIFT, Severity.WARN, "fewShot", span, message, fix)


def cost(subject: Subject) -> Iterator[Finding]:
    code = Code.COST_INEFFICIENT
    cost_class = subject.metadata.get("costClass") or "M"
    tokens, most = subject.approx_tokens, _TOKENS_BY_COST_CLASS[cost_class]
    if (total := sum(tokens.values())) > most:
        field = "system" if tokens["system"] >= tokens["fewshot"] else "fewShot"
        message = f"About {total} tokens go with every request; the cost class {cost_class} allows {most}."
        fix = "Shorten it, or move reference text into documents that are retrieved."
        yield Finding(code, Severity.WARN, field, subject.span(field), message, fix)
    seen: set[str] = set()
    for sentence in subject.sentences:
        # A template may say the same in two sections, of which one is rendered.
        if sentence.field != "userTemplate" and len(sentence.text) >= _MIN_REPEATED_CHARS:
            if sentence.text.casefold() in seen:
                yield _warning(code, sentence, "This sentence is there twice.", "Delete one.")
            seen.add(sentence.text.casefold())
    for number, example, span in subject.examples():
        if example in subject.few_shot[: number - 1]:
            yield Finding(code, Severity.WARN, "fewShot", span, f"Example {number} repeats another.", "Delete it.")


def _asks_for(pattern: re.Pattern[str], sentence: Sentence) -> str | None:
    """The words found, unless they are quoted or their clause forbids them."""
    text = _QUOTED.sub("", sentence.text)
    for found in pattern.finditer(text):
        clause = re.split(r"[;:]|\bbut\b", text[max(found.start() - 200, 0) : found.start()])[-1]
        if not _NEGATION.search(clause):
            return found[0]
    return None


def _warning(code: Code, sentence: Sentence, message: str, fix: str) -> Finding:
    return Finding(code, Severity.WARN, sentence.field, sentence.span, message, fix)
