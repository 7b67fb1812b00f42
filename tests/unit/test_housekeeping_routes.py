import itertools
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melmastoon.testing import AttemptFailed, Failure, ScriptedProvider
from melmastoon_adapters.solvers.routes.plan import solve
from melmastoon_core.capabilities.housekeeping_route_optimize.reasons import NO_ROOM
from melmastoon_core.capabilities.housekeeping_route_optimize.rules import RouteRules
from melmastoon_core.capabilities.housekeeping_route_optimize.travel import place_of
from melmastoon_core.catalog.rules import Job
from melmastoon_core.errors import InvalidInput
from tests.support.capabilities import failed_graders, folder_of
from tests.support.hotels import housekeeping_day

KEY = "housekeeping.route_optimize"
AMINA = {"id": "amina", "base": "Office", "shiftStart": "08:00", "shiftEnd": "12:00"}


def room(number, minutes=30, **more):
    return {"id": str(number), "location": str(number), "minutes": minutes, **more}


def job(inputs):
    return Job(tenant_id="acme", inputs=inputs, now=datetime(2027, 3, 1, tzinfo=UTC))


def planned(inputs, clock=lambda: 0):
    """The solver's plan, once the rules have replayed it."""
    assert not list(RouteRules().check_inputs(inputs))
    return RouteRules().finish(job(inputs), solve(job(inputs), clock))


def starts(plan):
    return {stop["taskId"]: stop["start"] for route in plan["routes"] for stop in route["stops"]}


async def test_the_solver_passes_its_eval_suite(ai):
    assert await failed_graders(ai, KEY) == []


async def test_a_model_writes_the_explanation_and_nothing_else(open_ai):
    gemini = ScriptedProvider({"explanation": "All fit.", "routes": []}, AttemptFailed(Failure.AUTH))
    ai = await open_ai(providers={"gemini": gemini})
    inputs = {**folder_of(ai, KEY).capability.example, "timeLimitMs": 50}
    explained = await ai.complete(KEY, inputs, tenant="acme")
    unexplained = await ai.complete(KEY, inputs, tenant="acme", use_cache=False)
    assert explained.output == {**unexplained.output, "explanation": "All fit."}
    assert explained.provenance.model == "pyvrp"
    assert f'"tasksPlanned":{len(inputs["tasks"])}' in gemini.requests[0].messages[-1].text.replace(" ", "")


def test_a_large_hotel_is_served_whole_and_evenly_with_priority_rooms_first():
    inputs = housekeeping_day(300)
    plan = planned(inputs)
    workloads = [route["workMinutes"] + route["travelMinutes"] for route in plan["routes"]]
    assert plan["unassigned"] == []
    assert max(workloads) - min(workloads) < 30
    urgent = [task["id"] for task in inputs["tasks"] if task["priority"] and "earliest" not in task]
    assert max(starts(plan)[each] for each in urgent) < 8 * 60 + 30


def test_the_same_input_gives_the_same_plan_however_fast_the_machine():
    inputs, ticks = {**housekeeping_day(60), "timeLimitMs": 100}, itertools.count()
    assert planned(inputs) == planned(inputs, clock=lambda: next(ticks) / 2000)


def test_the_clock_ends_a_search_on_a_machine_that_has_all_but_stopped():
    ticks = itertools.count()
    plan = planned({**housekeeping_day(60), "timeLimitMs": 100_000}, clock=lambda: next(ticks) * 10)
    assert starts(plan)
    assert next(ticks) < 50


def test_on_a_day_too_full_priority_rooms_are_still_done_first():
    tasks = [*(room(number) for number in range(101, 115)), room(909, 50, priority=1)]
    plan = planned({"staff": [AMINA], "tasks": tasks, "timeLimitMs": 100})
    assert min(starts(plan), key=starts(plan).get) == "909"
    assert [each["reason"] for each in plan["unassigned"]] == [NO_ROOM] * 9


def test_a_priority_room_waits_for_a_deadline_that_it_would_break():
    tasks = [room(101, priority=3), room(102, latestStart="08:10"), room(103)]
    order = starts(planned({"staff": [AMINA], "tasks": tasks, "timeLimitMs": 100}))
    assert list(order) == ["102", "101", "103"]


def test_fractions_of_a_minute_are_not_rounded_away():
    travel = {"locations": ["Office", "101"], "minutes": [[0, 0.1], [0.2, 0]]}
    inputs = {"staff": [{**AMINA, "shiftStart": 0, "shiftEnd": 30.3}], "tasks": [room(101)], "travel": travel}
    assert starts(planned(inputs)) == {"101": 0.1}
    assert starts(planned({**inputs, "tasks": [room(101, 30.01)]})) == {}


@st.composite
def days(draw):
    some = lambda **fields: st.fixed_dictionaries({}, optional=fields)  # noqa: E731
    amounts = st.integers(0, 6) | st.floats(0, 6)
    places = st.sampled_from(["Office", "101", "102", "B-310"])
    staff = [
        {"id": f"s{index}", "base": draw(places), "shiftStart": 480, "shiftEnd": draw(st.integers(560, 700))}
        | draw(some(capacity=amounts, restockMinutes=amounts, breaks=st.just([{"start": 530, "minutes": 30}])))
        for index in range(draw(st.integers(1, 3)))
    ]
    windows = {"earliest": st.floats(400, 560), "latestStart": st.floats(560, 700)}
    tasks = [
        {"id": f"t{index}", "location": draw(places), "minutes": draw(st.floats(0, 60))}
        | draw(some(load=amounts, priority=st.integers(0, 3), **windows))
        for index in range(draw(st.integers(0, 9)))
    ]
    matrix = st.lists(st.lists(st.floats(0, 40), min_size=4, max_size=4), min_size=4, max_size=4)
    travel = matrix.map(lambda rows: {"locations": ["Office", "101", "102", "B-310"], "minutes": rows})
    return {"staff": staff, "tasks": tasks, "timeLimitMs": 20} | draw(some(objective=st.just("travel"), travel=travel))


@given(days())
def test_any_day_gets_a_plan_that_the_rules_accept(inputs):
    plan = planned(inputs)
    assert len(starts(plan)) + len(plan["unassigned"]) == len(inputs["tasks"])


@pytest.mark.parametrize(
    ("stops", "fault"),
    [
        ([("101", 481), ("102", 560)], "cannot be at 101"),
        ([("101", 490), ("102", 515)], "cannot be at 102"),
        ([("102", 490), ("101", 560)], "starts 101 outside its window"),
        ([("101", 490), ("102", 590)], "not back at the base by 10:00"),
        ([("101", 490), ("102", 620)], "cannot be at 102"),
        ([("101", 490), ("102", 700)], "not back at the base by 12:00"),
        ([("101", 490), ("102", 530)], "run out of cart space"),
        ([("101", 490)], "102 must be listed once"),
        ([("101", 490), ("102", 640), ("102", 680)], "102 must be listed once"),
        ([("101", 490), ("102", 640), ("999", 680)], "999 is not among the tasks"),
    ],
)
def test_a_plan_that_breaks_a_rule_is_refused(stops, fault):
    person = {**AMINA, "capacity": 3, "breaks": [{"start": "10:00", "minutes": 30}]}
    inputs = {"staff": [person], "tasks": [room(101, load=2, latestStart="09:00"), room(102, load=2)]}
    route = {"staffId": "amina", "stops": [{"taskId": task, "start": start} for task, start in stops]}
    with pytest.raises(InvalidInput, match=fault):
        RouteRules().finish(job(inputs), {"routes": [route], "unassigned": []})


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"tasks": [room(101), room(101)]}, "101 is listed twice"),
        ({"tasks": [room(101, earliest="10:00", latestStart="09:00")]}, "is before earliest"),
        ({"staff": [{**AMINA, "shiftEnd": "06:00"}]}, "write 30:00"),
        ({"staff": [{**AMINA, "breaks": [{"start": "11:45", "minutes": 30}]}]}, "within the shift"),
        ({"travel": {"locations": ["Office"], "minutes": [[0]]}}, "101 is not among travel.locations"),
        ({"travel": {"locations": ["Office", "101"], "minutes": [[0, 1], [1]]}}, "2 rows of 2"),
        ({"tasks": [room(number) for number in range(1001)]}, "inputs.tasks"),
    ],
)
async def test_inputs_that_make_no_sense_are_named(ai, change, fault):
    with pytest.raises(InvalidInput, match=fault):
        await ai.complete(KEY, {"staff": [AMINA], "tasks": [room(101)], **change}, tenant="acme")


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("1204", ("", 12, 4)),
        ("Room 305a", ("", 3, 5)),
        ("B-310", ("b", 3, 10)),
        ("3.07", ("", 3, 7)),
        ("Spa", ("", 0, 0)),
    ],
)
def test_a_room_number_gives_wing_floor_and_door(name, place):
    assert place_of(name) == place
