import re
from collections.abc import Iterable

from melmastoon_core.capabilities.tutor_answer.question import earlier_question, other_words, surroundings
from melmastoon_core.capabilities.tutor_answer.replies import without_source
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import Problem
from melmastoon_core.json_values import JsonObject
from melmastoon_core.knowledge.values import Passage
from melmastoon_core.knowledge.words import normalised

_LINK = re.compile(r"https?://[^\s<>\"'`()\[\]]*[\w/]")
_DIGITS = re.compile(r"[0-9]+")
_THOUSANDS = re.compile(r"(?<=\d)[ ,.٬](?=\d{3}\b)")
# Hours and small counts are rightly reworded, as 15:00 to 3 pm or `two` to 2.
_LARGEST_REWORDED = 24


class TutorRules(Rules):
    def queries(self, inputs: JsonObject) -> tuple[str, ...]:
        return tuple(filter(None, [earlier_question(inputs), surroundings(inputs), other_words(inputs["question"])]))

    def variables(self, job: Job) -> JsonObject:
        history = job.inputs.get("history")
        return {**job.inputs, "conversation": {"turns": history}} if history else job.inputs

    def finish(self, job: Job, output: JsonObject) -> JsonObject:
        if not output["sources"]:
            # Whatever a model says without a source is its own invention, however sure it sounds.
            return {"answer": without_source(job.inputs["question"]), "sources": [], "found": False}
        return {**output, "sources": list(dict.fromkeys(map(int, output["sources"]))), "found": True}

    def check_output(self, job: Job, output: JsonObject) -> Iterable[Problem]:
        if any(not 1 <= number <= len(job.passages) for number in output["sources"]):
            yield Problem("sources", "names a source that was not given")
            return
        if not output["answer"].strip():
            yield Problem("answer", "is blank")
        cited = normalised("\n".join(f"{each.title}\n{each.heading}\n{each.text}" for each in self.cited(job, output)))
        answer = normalised(output["answer"])
        if any(link not in cited for link in _LINK.findall(answer)):
            yield Problem("answer", "has a link that is not in the cited sources")
        asked = [job.inputs["question"], *(turn["text"] for turn in job.inputs.get("history", ()))]
        known = f"{cited}\n{normalised(' | '.join(asked))}"
        numbers = _numbers(known) | _numbers(_THOUSANDS.sub("", known))
        if (_numbers(answer) - numbers) and (_numbers(_THOUSANDS.sub("", answer)) - numbers):
            yield Problem("answer", "has a number that is neither in the cited sources nor in the question")

    def cited(self, job: Job, output: JsonObject) -> Iterable[Passage]:
        return [job.passages[number - 1] for number in output["sources"]]


def _numbers(text: str) -> set[str]:
    found = (digits.lstrip("0") for digits in _DIGITS.findall(text))
    return {digits for digits in found if len(digits) > 2 or int(digits or 0) > _LARGEST_REWORDED}
