"""validate > active prompt > retrieve > cache > budget > fallback chain > check output > review gate > provenance"""

from collections.abc import Awaitable, Callable

import attrs

from melmastoon_core.access import Role
from melmastoon_core.catalog.steps import Step, StepKind
from melmastoon_core.inference.binding import Binding
from melmastoon_core.inference.bindings import Bindings
from melmastoon_core.inference.cache import AnswerCache
from melmastoon_core.inference.chain import Answer, Chain
from melmastoon_core.inference.models import TextSink
from melmastoon_core.inference.plan import Planner
from melmastoon_core.inference.provenance import Purpose, Status
from melmastoon_core.inference.recorder import Recorder
from melmastoon_core.inference.requests import InferenceRequest, Result
from melmastoon_core.inference.run import Run, time_limit_ms
from melmastoon_core.json_values import lookup
from melmastoon_core.knowledge.retrieve import Retrieve
from melmastoon_core.rate_limit import RateLimit
from melmastoon_core.reviews.gate import OutputGate
from melmastoon_core.tenant_data import TenantData

# A model on the user's own hardware may have to be loaded first, and writes a few tokens a second.
LOCAL_MODEL_EXTRA_MS = 150_000


@attrs.frozen
class RunInference:
    bindings: Bindings
    planner: Planner
    rate_limit: RateLimit
    retrieve: Retrieve
    tenant_data: TenantData
    cache: AnswerCache
    chain: Chain
    gate: OutputGate
    recorder: Recorder
    forward: Callable[[Run, Binding], Awaitable[Result | None]] | None = None
    """On an edge node: the cloud's result, or None where the node must answer."""

    async def __call__(self, request: InferenceRequest, on_text: TextSink | None = None) -> Result:
        """Run a capability. The result, or the failure, is stored with its provenance before this returns.

        `on_text` gets the capability's text field in pieces. They are provisional until the result is in.
        """
        actor = request.actor
        if request.purpose is Purpose.LIVE and not request.resumed:
            actor.require(Role.CALLER, Role.EDGE)
            await self.rate_limit.take(actor.tenant_id)
        elif request.purpose is Purpose.CHAT:
            await self.rate_limit.take(actor.tenant_id)
        arm = await self.bindings.assigned(actor.tenant_id, request.capability_key, request.ab_key)
        binding = arm.binding
        role = binding.capability.required_role
        if role is not None and request.purpose in (Purpose.LIVE, Purpose.CHAT) and not request.resumed:
            actor.require(role)
        if request.pinned_prompt is not None:
            binding = self.bindings.bind(binding.capability, request.pinned_prompt)
        run = self.recorder.begin(request, _default_timeout_ms(binding, request), on_text)
        binding.check_inputs(request.inputs)
        run.prompt_version_id = binding.prompt.id
        run.arm = arm.name if request.pinned_prompt is None else None
        return await self.recorder.once(run, lambda: self._answer(run, binding))

    async def _answer(self, run: Run, binding: Binding) -> Result:
        if self.forward is not None and (forwarded := await self.forward(run, binding)):
            return forwarded
        request, capability = run.request, binding.capability
        if capability.retrieval is not None or request.pinned_passages is not None:
            await self._retrieve(run, binding)
        if name := binding.rules.tenant_data_name(request.inputs):
            run.job = attrs.evolve(run.job, tenant_data=await self.tenant_data.get(run.job.tenant_id, name))
        steps = binding.steps
        if request.pinned_step is not None:
            steps = self.planner.exactly([Step.parse(request.pinned_step)])
        elif request.resumed:
            steps = tuple(step for step in steps if step.kind is not StepKind.QUEUE)
        ttl_seconds = capability.cache_policy.ttl_seconds
        if not (request.use_cache and ttl_seconds) or request.purpose is Purpose.EVAL or steps is not binding.steps:
            return await self._release(run, binding, await self.chain(run, binding, steps))
        key = self.cache.key(run, binding)
        async with self.cache.lookup(key, patience_s=(run.deadline - run.started) / 2) as cached:
            if cached is not None:
                return await self._release(run, binding, cached.answer, cached.provenance_id)
            passages = run.job.passages
            answer = await self.chain(run, binding, steps)
            result = await self._release(run, binding, answer)
            # A hit would cite passages that a model with a small window never saw.
            if result.status is Status.COMPLETED and not answer.degraded and run.job.passages == passages:
                await self.cache.put(key, answer, result.provenance.id, ttl_seconds)
            return result

    async def _retrieve(self, run: Run, binding: Binding) -> None:
        request, retrieval = run.request, binding.capability.retrieval
        passages = request.pinned_passages
        if passages is None and retrieval is not None:
            passages = await self.retrieve(
                run.job.tenant_id,
                retrieval.namespaces,
                str(lookup(request.inputs, retrieval.query) or ""),
                audience=request.audience,
                limit=retrieval.limit,
                context=binding.rules.queries(request.inputs),
            )
        run.job = attrs.evolve(run.job, passages=passages or ())

    async def _release(self, run: Run, binding: Binding, answer: Answer, cached_from: str | None = None) -> Result:
        job, output = run.job, answer.output
        if answer.kind is StepKind.QUEUE:
            return await self.recorder.end(run, Status.QUEUED, answer, inputs=job.inputs)
        review = None
        if run.request.purpose is not Purpose.EVAL and (output is None or binding.capability.review_policy):
            by = run.request.actor.subject
            review = await self.gate.review_for(
                binding.capability, binding.rules, job, output, request_id=run.id, by=by
            )
        status = Status.COMPLETED if output is not None and review is None else Status.PENDING_REVIEW
        return await self.recorder.end(
            run,
            status,
            answer,
            inputs=binding.without_media(job.inputs),
            citations=tuple(binding.rules.cited(job, output)) if job.passages and output is not None else (),
            review=review,
            cached_from=cached_from,
        )


def _default_timeout_ms(binding: Binding, request: InferenceRequest) -> float:
    timeout_ms = binding.capability.timeout_ms + time_limit_ms(request.inputs)
    timeout_ms += binding.rules.extra_timeout_ms(request.inputs)
    if any(step.model is not None and step.model.local for step in binding.steps):
        timeout_ms += LOCAL_MODEL_EXTRA_MS
    return timeout_ms
