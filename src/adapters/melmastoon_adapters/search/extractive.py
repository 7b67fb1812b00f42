"""The tutor's answer without a model: the sentences of the retrieved text that share most with the question."""

import re

from melmastoon_adapters.search.terms import terms
from melmastoon_core.catalog.rules import Job
from melmastoon_core.json_values import JsonObject

NO_ANSWER = "The documents that I can read hold no answer to that."
_SENTENCE_END = re.compile(r"(?<=[.!?؟])\s+|\n\s*\n")
_MIN_SHARE_OF_QUESTION = 0.5


def answer(job: Job) -> JsonObject:
    asked = set(terms(job.inputs["question"]))
    best: tuple[float, int, str] = (0, 0, NO_ANSWER)
    for number, passage in enumerate(job.passages, 1):
        around = asked.intersection(terms(f"{passage.title} {passage.heading}"))
        sentences = _SENTENCE_END.split(passage.text)
        for index, sentence in enumerate(sentences):
            found = asked.intersection(terms(sentence))
            score = len(found | around) + len(found) / 10
            if score > best[0] and len(found | around) > len(asked) * _MIN_SHARE_OF_QUESTION:
                best = (score, number, " ".join(" ".join(sentences[index : index + 2]).split()))
    return {"answer": best[2], "sources": [best[1]] if best[1] else []}
