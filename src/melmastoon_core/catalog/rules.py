"""The code that a capability may bring. A capability registered through the API has these defaults."""

from collections.abc import Iterable
from datetime import datetime

import attrs

from melmastoon_core.errors import Problem
from melmastoon_core.json_values import JsonObject
from melmastoon_core.knowledge.values import Passage


@attrs.frozen(kw_only=True)
class Job:
    """All that a rule or a local method may know. It can be pickled, to cross into a worker process."""

    tenant_id: str
    inputs: JsonObject
    now: datetime
    passages: tuple[Passage, ...] = ()
    tenant_data: JsonObject | None = None


class Rules:
    """Pure functions that hold for every step of the chain. None of them may change its arguments."""

    second_opinion = False
    """Whether the chain's local method also runs after a model has answered, for `reconcile`."""

    def check_inputs(self, inputs: JsonObject) -> Iterable[Problem]:
        """Faults that the input schema cannot express. Paths start inside the inputs."""
        return ()

    def extra_timeout_ms(self, inputs: JsonObject) -> float:
        """What large inputs add to the default timeout. They have not been checked yet."""
        return 0

    def tenant_data_name(self, inputs: JsonObject) -> str | None:
        """The tenant's stored document, such as a fitted model, to load into `Job.tenant_data`."""
        return None

    def queries(self, inputs: JsonObject) -> tuple[str, ...]:
        """Text that helps retrieval without being the query, such as the page that the user is on."""
        return ()

    def variables(self, job: Job) -> JsonObject:
        """What the prompt's template sees. A translation or speech model gets this in place of a prompt."""
        return job.inputs

    def explanation_variables(self, job: Job, result: JsonObject) -> JsonObject:
        """What the template sees when a model explains a method's result."""
        return {**self.variables(job), "result": result}

    def finish(self, job: Job, output: JsonObject) -> JsonObject:
        """Fill in the `readOnly` fields, which we compute and never ask a model for.

        `output` has passed the rest of the output schema. Raise InvalidInput if it cannot be finished.
        """
        return output

    def reconcile(self, job: Job, by_model: JsonObject, by_method: JsonObject) -> JsonObject:
        """One draft from both answers. The model's stands alone when the method gives none."""
        return by_model

    def check_output(self, job: Job, output: JsonObject) -> Iterable[Problem]:
        """Faults of a finished answer, whether a model, a method or a reviewer wrote it."""
        return ()

    def check_model_output(self, job: Job, output: JsonObject) -> Iterable[Problem]:
        """Further faults that only a model's answer can have, such as giving up where a solver might do better."""
        return ()

    def cited(self, job: Job, output: JsonObject) -> Iterable[Passage]:
        """The retrieved passages that the answer rests on."""
        return job.passages

    def review_facts(self, job: Job, output: JsonObject) -> JsonObject:
        """What a review policy finds under `facts`: computed from the data, never a model's word about itself."""
        return {}
