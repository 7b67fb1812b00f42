"""Suites gate promotions, so an author may add to one, and only an admin may take from it."""

import attrs

from melmastoon_core.access import Role, checked_name
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.clock import Clock
from melmastoon_core.errors import Conflict, Forbidden, InvalidInput, NotFound
from melmastoon_core.evals.run import Suites
from melmastoon_core.evals.suite import EvalCase, EvalSuite, Grader, Source, StoredSuite
from melmastoon_core.inference.schema_marks import MEDIA, marked_paths, values_at, without_read_only
from melmastoon_core.json_values import Json, JsonObject
from melmastoon_core.prompts.prompt import FindPrompt
from melmastoon_core.reviews.read_reviews import ReadReviews
from melmastoon_core.reviews.review import ReviewKind, ReviewStatus


@attrs.frozen
class EditSuites:
    suites: Suites
    find: FindPrompt
    reviews: ReadReviews
    json: Json
    clock: Clock

    async def get(self, scope: Scope, suite_id: str) -> StoredSuite:
        scope.require(Role.AUTHOR)
        if stored := await self.suites.get(scope.owner, checked_name("suiteId", suite_id)):
            return stored
        raise NotFound("There is no such suite.")

    async def check(self, scope: Scope, suite: EvalSuite) -> StoredSuite | None:
        """Raises what `put` would, and gives the suite that it would replace."""
        scope.require(Role.AUTHOR)
        suite.check()
        earlier = await self.suites.get(scope.owner, suite.id)
        if earlier is not None and not suite.only_adds_to(earlier.suite) and not scope.has(Role.ADMIN):
            raise Forbidden("Changing or removing a case, or lowering a threshold, needs the role admin.")
        return earlier

    async def put(self, scope: Scope, suite: EvalSuite) -> StoredSuite:
        """A tenant's copy of a built-in suite applies to that tenant only."""
        stored = await self._replace(scope, await self.check(scope, suite), suite)
        if stored is None:
            raise Conflict("Someone changed the suite meanwhile. Read it again.")
        return stored

    async def add_review(self, scope: Scope, review_id: str, graders: tuple[Grader, ...] | None = None) -> EvalCase:
        """Make a case of an approved review. By default, it expects what the reviewer released."""
        scope.require(Role.AUTHOR)
        review = await self.reviews.one(scope, review_id)
        released = review.draft if review.output is None else review.output
        if review.kind is not ReviewKind.OUTPUT or review.status is not ReviewStatus.APPROVED:
            raise Conflict("Only an output that a reviewer approved or corrected can become a case.")
        if review.inputs is None or released is None:
            raise Conflict("The review's content was erased when its retention period ended.")
        prompt = await self.find(scope.owner, review.capability_key)
        content = prompt.active.content
        if any(any(values_at(review.inputs, path)) for path in marked_paths(content.input_schema, MEDIA)):
            raise InvalidInput("The review's image or audio was erased at the decision, so it cannot become a case.")
        sources = tuple(Source(title=each.title, text=each.text) for each in review.passages)
        case = EvalCase(
            id=f"review-{review.id}",
            inputs=review.inputs,
            graders=self._expecting(released, content.output_schema) if graders is None else graders,
            sources=sources if prompt.capability.retrieval else None,
        )
        while True:
            earlier = await self.suites.get(scope.owner, prompt.suite_id)
            suite = earlier.suite if earlier else EvalSuite(id=prompt.suite_id, cases=())
            if any(each.id == case.id for each in suite.cases):
                raise Conflict("This review is a case already.")
            suite = attrs.evolve(suite, cases=(*suite.cases, case))
            suite.check()
            if await self._replace(scope, earlier, suite):
                return case

    def _expecting(self, output: JsonObject, schema: JsonObject) -> tuple[Grader, ...]:
        """Numbers, flags and choices must match. No two runs word a text alike, so a judge compares the rest."""
        fields = without_read_only(schema).get("properties")
        written = {name: value for name, value in output.items() if fields is None or name in fields}
        exact = {
            name
            for name, value in written.items()
            if not isinstance(value, str | list | dict)
            or (fields and fields[name] is not True and "enum" in fields[name])
        }
        graders = [Grader(type="exact", path=name, value=value) for name, value in written.items() if name in exact]
        if rest := {name: value for name, value in written.items() if name not in exact}:
            rubric = f"It agrees in facts and intent with this approved answer: {self.json.dumps(rest).decode()}"
            graders.append(Grader(type="judge", value=rubric))
        return tuple(graders)

    async def _replace(self, scope: Scope, earlier: StoredSuite | None, suite: EvalSuite) -> StoredSuite | None:
        if earlier is not None and earlier.suite == suite:
            return earlier
        stored = StoredSuite(
            suite=suite,
            tenant_id=scope.owner,
            revision=earlier.revision + 1 if earlier and earlier.tenant_id == scope.owner else 1,
            changed_by=scope.actor.subject,
            changed_at=self.clock.now(),
        )
        return stored if await self.suites.save(stored) else None
