from collections.abc import Callable, Iterable

from melmastoon_core.catalog.checks import key_problems, limit_problems, path_problems
from melmastoon_core.catalog.definition import CapabilityDefinition
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.json_values import JsonObject
from melmastoon_core.prompts.lint.report import Severity
from melmastoon_core.prompts.lint.static import StaticLinter
from melmastoon_core.prompts.lint.subject import Subject


class RegisterAssistRules(Rules):
    """A draft that could not be registered goes back to the model, and not to an admin."""

    def __init__(self, linter: StaticLinter, read_definition: Callable[[JsonObject], CapabilityDefinition]) -> None:
        self._linter = linter
        self._read_definition = read_definition

    def check_output(self, job: Job, output: JsonObject) -> Iterable[Problem]:
        try:
            definition = self._read_definition(output)
            if suite := definition.suite():
                suite.check()
        except InvalidInput as error:
            return error.problems
        capability, content = definition.capability(job.tenant_id), definition.content()
        findings = self._linter(Subject(content.document()))
        if blocking := [Problem(each.field, str(each)) for each in findings if each.severity is Severity.BLOCK]:
            return blocking
        faults_of = self._linter.compiler.validator(content.input_schema)
        cases = enumerate(definition.eval_cases)
        return [
            *key_problems(definition.key),
            *limit_problems(capability),
            *path_problems(capability, content),
            *(each.under(f"evalCases.{n}.inputs") for n, case in cases for each in faults_of(case.inputs)),
        ]
