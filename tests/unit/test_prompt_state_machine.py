"""Authors and admins try every step in any order, and the test keeps its own account of the gates."""

import asyncio
import contextlib

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from melmastoon.testing import ManualClock, temporary_instance
from melmastoon_core.errors import Conflict, Forbidden, InvalidInput
from tests.support.triage import ACME, BAD, CASES, GOOD, KEY, TRIAGE, WEAK, triage_model

SCORES = {BAD: 3, WEAK: 4, GOOD: 5, f"{GOOD} Be exact.": 5, f"{WEAK} Be exact.": 4}
BLOCKED = "Answer {{text}}."
people, recent = st.sampled_from(["ava", "adam"]), st.sampled_from([0, 0, 0, 1, 2, 5])


def test_no_path_to_live_traffic_skips_a_gate():
    clock, went_live, tenants = ManualClock(), [], iter(range(10**6))
    with asyncio.Runner() as runner:
        stack = contextlib.AsyncExitStack()
        ai = runner.run(
            stack.enter_async_context(temporary_instance(providers=triage_model(), overrides={"clock": clock}))
        )

        class Gates(RuleBasedStateMachine):
            def __init__(self):
                super().__init__()
                self.who = dict.fromkeys(ACME, f"t{next(tenants)}")
                runner.run(ai.catalog.register(TRIAGE, **self.who))
                runner.run(ai.prompts.require_second_person(**self.who))
                self.active = runner.run(ai.prompts.version(KEY, **self.who))
                self.versions, self.reviews, self.submitted, self.evaluated = [self.active], [], set(), set()
                self.once_active, self.arms, self.suite = {WEAK}, set(), 0

            def attempt(self, method, *arguments, **options):
                with contextlib.suppress(Conflict, Forbidden, InvalidInput):
                    return runner.run(method(*arguments, **options, **self.who))

            def pick(self, back):
                return self.versions[back % len(self.versions)]

            @rule(text=st.sampled_from([*SCORES, BLOCKED]), by=people, steps=st.sets(st.integers(0, 2), max_size=2))
            def draft_and_skip_some(self, text, by, steps):
                if draft := self.attempt(ai.prompts.draft, KEY, {"system": text}, subject=by):
                    assert text != BLOCKED
                    self.versions.insert(0, draft)
                    for number, step in enumerate((self.submit, self.evaluate, self.propose)):
                        if number not in steps:
                            step(back=0)

            @rule(back=recent)
            def submit(self, back):
                if self.attempt(ai.prompts.submit, KEY, self.pick(back).id):
                    self.submitted.add(self.pick(back).id)

            @rule(back=recent)
            def evaluate(self, back):
                self.attempt(ai.evals.run, KEY, self.pick(back).id)
                self.evaluated.add((self.pick(back).id, self.active.id, self.suite))

            @rule(back=recent, by=people)
            def restore(self, back, by):
                if restored := self.attempt(ai.prompts.restore, KEY, self.pick(back).id, subject=by):
                    self.versions.insert(0, restored)
                    self.submitted.add(restored.id)

            @rule(back=recent, as_arm=st.booleans())
            def propose(self, back, as_arm=False):
                version = self.pick(back)
                method, what = (ai.prompts.ab_test, {version.id: 50}) if as_arm else (ai.prompts.promote, version.id)
                if review := self.attempt(method, KEY, what):
                    self.reviews.insert(0, (review, version, as_arm))

            @rule(days=st.booleans())
            def meanwhile(self, days):
                if days:
                    clock.advance(days=4)
                else:
                    self.suite += 1
                    self.attempt(
                        ai.evals.put_suite, {"id": KEY, "cases": CASES, "deltaPromoteThreshold": self.suite / 99}
                    )

            @precondition(lambda self: self.reviews)
            @rule(back=recent, by=st.lists(people, min_size=1, max_size=2))
            def approve(self, back, by):
                review, version, as_arm = self.reviews[back % len(self.reviews)]
                for person in by:
                    if not self.attempt(ai.reviews.approve, review.id, subject=person):
                        continue
                    text = version.content.system
                    assert version.id in self.submitted
                    assert person != version.author
                    assert clock.now() < review.deadline
                    if text not in self.once_active:
                        assert (version.id, self.active.id, self.suite) in self.evaluated
                        assert SCORES[text] >= max(4, SCORES[self.active.content.system])
                    went_live.append(text in self.once_active)
                    self.arms = {version.id} if as_arm else set()
                    if not as_arm:
                        self.active = version
                        self.once_active.add(text)

            @invariant()
            def only_what_was_approved_is_live(self):
                stored = runner.run(ai.prompts.versions(KEY, **self.who))
                assert [each.id for each in stored if each.stage == "active"] == [self.active.id]
                arms = runner.run(ai.container.catalog().arms(self.who["tenant"], KEY))
                assert {arm.version.id for arm in arms} == {self.active.id, *self.arms}

        try:
            # Shrinking a failure takes minutes with a real store, and a walk is short enough to read.
            run_state_machine_as_test(
                Gates, settings=settings(phases=[Phase.generate], max_examples=15, stateful_step_count=20)
            )
        finally:
            runner.run(stack.aclose())
    assert False in went_live, "No evaluated version went live, so the walk showed nothing."
