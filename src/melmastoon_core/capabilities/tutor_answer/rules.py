from collections.abc import Iterable

from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import Problem
from melmastoon_core.json_values import JsonObject
from melmastoon_core.knowledge.values import Passage


class TutorRules(Rules):
    def finish(self, job: Job, output: JsonObject) -> JsonObject:
        return {**output, "found": bool(output["sources"])}

    def check_output(self, job: Job, output: JsonObject) -> Iterable[Problem]:
        if any(not 1 <= number <= len(job.passages) for number in output["sources"]):
            yield Problem("sources", "names a source that was not given")

    def cited(self, job: Job, output: JsonObject) -> Iterable[Passage]:
        return [job.passages[int(number) - 1] for number in dict.fromkeys(output["sources"])]
