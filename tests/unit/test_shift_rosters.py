import itertools
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from melmastoon.testing import ScriptedProvider
from melmastoon_adapters.solvers.effort import Effort
from melmastoon_adapters.solvers.shifts.arrays import Costs
from melmastoon_adapters.solvers.shifts.exact import PersonModel
from melmastoon_adapters.solvers.shifts.rows import Rows
from melmastoon_adapters.solvers.shifts.search import solve
from melmastoon_core.capabilities.staff_shift_optimize.rota import OFF, Rota
from melmastoon_core.capabilities.staff_shift_optimize.rules import ShiftRules
from melmastoon_core.catalog.rules import Job
from melmastoon_core.errors import InvalidInput
from tests.support.capabilities import failed_graders
from tests.support.hotels import day, front_desk

KEY = "staff.shift_optimize"
SHIFTS = [{"id": "E", "minutes": 480}, {"id": "L", "minutes": 600, "notFollowedBy": ["E"]}]


def request(*staff, days=7, **more):
    people = [{"id": f"p{index}", **limits} for index, limits in enumerate(staff)]
    cover = [{"date": day(number), "shiftId": "E", "required": 1} for number in range(days)]
    return {"startDate": day(0), "days": days, "shifts": SHIFTS, "staff": people, "cover": cover, **more}


def job(inputs):
    return Job(tenant_id="acme", inputs=inputs, now=datetime(2027, 3, 1, tzinfo=UTC))


def rostered(inputs):
    assert not list(ShiftRules().check_inputs(inputs))
    return ShiftRules().finish(job(inputs), solve(job(inputs), clock=lambda: 0))


def roster(*rows):
    return {
        "assignments": [
            {"staffId": f"p{person}", "date": day(number), "shiftId": shift}
            for person, row in enumerate(rows)
            for number, shift in enumerate(row)
            if shift != "."
        ]
    }


async def test_the_solver_passes_its_eval_suite(ai):
    assert await failed_graders(ai, KEY) == []


@pytest.mark.parametrize(
    ("rows", "stands"),
    [(("EEEE...", "....EEE"), True), (("EEEEEE.", "......E"), False), (("EEE....", "....EEE"), False)],
    ids=["valid", "breaks a rule", "leaves cover unmet"],
)
async def test_a_models_roster_stands_only_if_it_keeps_the_rules_and_meets_the_cover(open_ai, rows, stands):
    ai = await open_ai(providers={"gemini": ScriptedProvider(roster(*rows))})
    result = await ai.complete(KEY, request({"maxConsecutive": 5}, {}), tenant="acme")
    assert result.provenance.provider == ("gemini" if stands else "local")
    assert (result.output["penalty"], result.output["unmetCover"]) == (0, [])


async def test_the_solver_reports_the_cover_that_nobody_can_give(ai):
    result = await ai.complete(KEY, request({"daysOff": [day(2)]}), tenant="acme")
    assert result.output["unmetCover"] == [{"date": day(2), "shiftId": "E", "missing": 1}]
    assert result.output["penalty"] == 100


def test_a_penalty_that_is_handed_in_is_computed_again():
    wish = {"staffId": "p0", "date": day(0), "shiftId": "E", "want": False, "weight": 2.5}
    output = ShiftRules().finish(job(request({}, {}, requests=[wish])), {**roster("EEEEEE.", "E......"), "penalty": 0})
    assert output["penalty"] == 100 + 1 + 2.5


@pytest.mark.parametrize(
    ("limits", "kept", "broken", "rule"),
    [
        ({}, "EL.E...", "ELE....", "notFollowedBy"),
        ({"daysOff": [day(1)]}, "E.E....", ".E.....", "daysOff"),
        ({"canWork": ["E"]}, "E......", "L......", "canWork"),
        ({"maxShifts": {"L": 1}}, "EEL....", "ELL....", "maxShifts"),
        ({"minMinutes": 1080}, "EL.....", "EE.....", "minMinutes"),
        ({"maxMinutes": 1080}, "EL.....", "LL.....", "maxMinutes"),
        ({"minConsecutive": 2}, "E.EE..E", ".E.....", "minConsecutive"),
        ({"maxConsecutive": 2}, "EE.EE..", "EEL....", "maxConsecutive"),
        ({"minConsecutiveOff": 2}, ".EE..E.", "E.E....", "minConsecutiveOff"),
        ({"maxWeekends": 0}, "EEEEE..", "......E", "maxWeekends"),
    ],
)
def test_each_hard_rule_is_checked(limits, kept, broken, rule):
    assert ShiftRules().finish(job(request(limits)), roster(kept))["assignments"]
    with pytest.raises(InvalidInput, match=f"break {rule}$"):
        ShiftRules().finish(job(request(limits)), roster(broken))


@pytest.mark.parametrize(
    ("limits", "conflict"),
    [
        ({"minMinutes": 3600, "maxConsecutive": 2, "maxWeekends": 1}, "minMinutes and maxConsecutive conflict"),
        ({"minMinutes": 3000, "daysOff": [day(0)], "maxWeekends": 0}, "daysOff, minMinutes and maxWeekends conflict"),
        ({"minMinutes": 1200, "maxShifts": {"E": 1, "L": 1}}, "minMinutes and maxShifts conflict"),
        ({"minMinutes": 700, "maxMinutes": 900}, "minMinutes and maxMinutes conflict"),
        ({"minMinutes": 5000}, "minMinutes is more than the days hold"),
    ],
)
def test_an_impossible_request_names_the_person_and_only_the_rules_that_conflict(limits, conflict):
    with pytest.raises(InvalidInput) as refusal:
        rostered(request({}, limits))
    (problem,) = refusal.value.problems
    assert problem.path == "inputs.staff.1"
    assert set(problem.message.replace(",", "").split()) == {"for", "p1", *conflict.replace(",", "").split()}


LIMITS = st.fixed_dictionaries(
    {},
    optional={
        "minMinutes": st.integers(0, 2400),
        "maxMinutes": st.integers(0, 3600),
        "minConsecutive": st.integers(0, 4),
        "maxConsecutive": st.integers(0, 7),
        "minConsecutiveOff": st.integers(0, 7),
        "maxWeekends": st.integers(0, 1),
        "maxShifts": st.dictionaries(st.sampled_from("EL"), st.integers(0, 3)),
        "canWork": st.lists(st.sampled_from("EL"), max_size=2),
        "daysOff": st.lists(st.integers(0, 9).map(day), max_size=2),
    },
)


@settings(max_examples=40)
@given(st.lists(LIMITS, min_size=1, max_size=3), st.integers(0, 6), st.integers(1, 6), st.integers(0, 99))
def test_paths_and_cp_sat_agree_with_trying_every_row(staff, first, days, seed):
    rota = Rota.of({**request(*staff, days=days), "startDate": day(first), "cover": []})
    costs, effort = Costs(rota), Effort(100, 1e9)
    prices = costs.own + np.random.default_rng(seed).integers(-9, 9, costs.own.shape)
    rows = Rows(rota, costs, effort)
    found = rows.uncapped(range(len(staff)), prices)
    for index, person in enumerate(rota.staff):
        valid = [row for row in itertools.product((OFF, 0, 1), repeat=days) if not rota.broken_rules(person, row)]
        exact = PersonModel(rota, person, effort).solve(5, prices[index])
        if not valid:
            assert exact is None
            assert rows.valid(index, prices[index]) is None
            continue
        least = prices[index, costs.days, valid].sum(1).min()
        assert tuple(exact) in valid
        assert prices[index, costs.days, exact].sum() == least
        assert prices[index, costs.days, found[index]].sum() <= least
        assert rota.broken_rules(person, found[index].tolist()) in ([], ["maxShifts"])


def test_a_month_at_a_front_desk_is_covered_and_comes_out_the_same_twice():
    inputs = {**front_desk(people=12, days=28), "timeLimitMs": 1000}
    for cover in inputs["cover"]:
        cover["required"] = 2 if cover["shiftId"] != "night" else 1
    output = rostered(inputs)
    assert output["unmetCover"] == []
    assert output == rostered(inputs)


def test_shifts_of_odd_lengths_over_many_weeks_still_get_a_roster():
    shifts = [{"id": "E", "minutes": 451}, {"id": "L", "minutes": 487}]
    limits = {"minMinutes": 12_000, "maxMinutes": 19_000, "maxConsecutive": 5, "maxWeekends": 4}
    output = rostered(request(limits, limits, days=56, shifts=shifts, timeLimitMs=1000))
    assert len(output["unmetCover"]) <= 2


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"startDate": "2027-02-30"}, "startDate: is not a date"),
        ({"days": 6}, "2027-03-07 is not among the roster's days"),
        ({"staff": [{"id": "a"}, {"id": "a"}]}, "a is listed twice"),
        ({"staff": [{"id": "a", "maxShifts": {"N": 1}}]}, "N is not among the shifts"),
        ({"weekend": ["Friday", "Sunday"]}, "two days in a row"),
        ({"minRestMinutes": 660}, "needs the start of every shift"),
    ],
)
async def test_inputs_that_make_no_sense_are_named(ai, change, fault):
    with pytest.raises(InvalidInput, match=fault):
        await ai.complete(KEY, {**request({}), **change}, tenant="acme")
