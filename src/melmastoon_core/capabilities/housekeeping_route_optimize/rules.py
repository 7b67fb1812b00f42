from collections import Counter
from collections.abc import Iterable, Iterator

from melmastoon_core.capabilities.housekeeping_route_optimize.replay import replay
from melmastoon_core.capabilities.housekeeping_route_optimize.workday import DAY_MINUTES, Workday, clock_of
from melmastoon_core.capabilities.listed import repeated, unknown
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.json_values import JsonObject

_MAX_EXPLAINED = 40


class RouteRules(Rules):
    def check_inputs(self, inputs: JsonObject) -> Iterable[Problem]:
        yield from repeated(inputs["staff"], "staff", "id")
        yield from repeated(inputs["tasks"], "tasks", "id")
        if "travel" in inputs:
            yield from _matrix_faults(inputs)
        day = Workday.of(inputs)
        for index, person in enumerate(day.staff):
            if person.shift.end < person.shift.start:
                late = clock_of(person.shift.end + DAY_MINUTES)
                yield Problem(f"staff.{index}.shiftEnd", f"is before shiftStart; for the next morning, write {late}")
            elif any(span.end < span.start for span in person.rounds()):
                yield Problem(f"staff.{index}.breaks", "must lie within the shift, and not overlap")
        for index, task in enumerate(day.tasks):
            if task.latest_start < task.earliest:
                yield Problem(f"tasks.{index}.latestStart", "is before earliest")

    def variables(self, job: Job) -> JsonObject:
        return {"request": job.inputs}

    def explanation_variables(self, job: Job, result: JsonObject) -> JsonObject:
        """Totals, since a few sentences need no more and a large hotel's stops would fill the context."""
        urgent = {task["id"] for task in job.inputs["tasks"] if task.get("priority")}
        stops = [stop for route in result["routes"] for stop in route["stops"]]
        totals = [{**route, "stops": len(route["stops"])} for route in result["routes"]]
        priority = [{"taskId": s["taskId"], "start": clock_of(s["start"])} for s in stops if s["taskId"] in urgent]
        summary = {
            "tasksPlanned": len(stops),
            "tasksLeftOut": len(result["unassigned"]),
            "travelMinutes": result["travelMinutes"],
            "staff": totals[:_MAX_EXPLAINED],
            "priorityTasks": priority[:_MAX_EXPLAINED],
            "unassigned": result["unassigned"][:_MAX_EXPLAINED],
        }
        return {"result": summary}

    def finish(self, job: Job, output: JsonObject) -> JsonObject:
        day = Workday.of(job.inputs)
        staff, tasks = {person.id: person for person in day.staff}, {task.id: task for task in day.tasks}
        if problems := list(_listing_faults(output, set(staff), list(tasks))):
            raise InvalidInput("The plan does not fit the request.", problems)
        routes = []
        for index, route in enumerate(output["routes"]):
            walked = replay(day, staff[route["staffId"]], route["stops"], tasks)
            problems += [Problem(f"routes.{index}", f"{route['staffId']} {fault}") for fault in walked.faults]
            routes.append({**route, "workMinutes": round(walked.work, 3), "travelMinutes": round(walked.travel, 3)})
        if problems:
            raise InvalidInput("The plan breaks a rule.", problems)
        return {**output, "routes": routes, "travelMinutes": round(sum(route["travelMinutes"] for route in routes), 3)}


def _matrix_faults(inputs: JsonObject) -> Iterator[Problem]:
    names, rows = inputs["travel"]["locations"], inputs["travel"]["minutes"]
    known = set(names)
    if len(known) < len(names):
        yield Problem("travel.locations", "names a place twice")
    if len(rows) != len(names) or any(len(row) != len(names) for row in rows):
        yield Problem("travel.minutes", f"must have {len(names)} rows of {len(names)}, one for each location")
    yield from unknown(inputs["staff"], "staff", "base", known, "travel.locations")
    yield from unknown(inputs["tasks"], "tasks", "location", known, "travel.locations")


def _listing_faults(output: JsonObject, staff: set[str], tasks: list[str]) -> Iterator[Problem]:
    yield from repeated(output["routes"], "routes", "staffId")
    yield from unknown(output["routes"], "routes", "staffId", staff, "the staff")
    stops = [stop for route in output["routes"] for stop in route["stops"]]
    listed = Counter(each["taskId"] for each in (*stops, *output["unassigned"]))
    for task in tasks:
        if listed.pop(task, 0) != 1:
            yield Problem("routes", f"{task} must be listed once, as a stop or as unassigned")
    yield from (Problem("routes", f"{task} is not among the tasks") for task in listed)
