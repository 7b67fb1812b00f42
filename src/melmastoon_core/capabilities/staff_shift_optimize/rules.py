from collections.abc import Iterable, Iterator
from datetime import date

from melmastoon_core.capabilities.listed import repeated, unknown
from melmastoon_core.capabilities.staff_shift_optimize.rota import DEFAULT_WEEKEND, OFF, WEEKDAYS, Rota, horizon
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.json_values import JsonObject

MAX_STAFF_DAYS = 40_000


class ShiftRules(Rules):
    def check_inputs(self, inputs: JsonObject) -> Iterable[Problem]:
        if not _is_date(inputs["startDate"]):
            yield Problem("startDate", "is not a date")
            return
        staff, shifts, cover, requests = inputs["staff"], inputs["shifts"], inputs["cover"], inputs.get("requests", [])
        if len(staff) * inputs["days"] > MAX_STAFF_DAYS:
            yield Problem("days", f"times the number of staff may be {MAX_STAFF_DAYS} at most")
        dates, names = {each.isoformat() for each in horizon(inputs)}, {shift["id"] for shift in shifts}
        yield from repeated(shifts, "shifts", "id")
        yield from repeated(staff, "staff", "id")
        yield from repeated(cover, "cover", "date", "shiftId")
        yield from unknown(shifts, "shifts", "notFollowedBy", names, "the shifts")
        yield from unknown(staff, "staff", "maxShifts", names, "the shifts")
        yield from unknown(staff, "staff", "canWork", names, "the shifts")
        yield from unknown(requests, "requests", "staffId", {person["id"] for person in staff}, "the staff")
        for path, items in (("cover", cover), ("requests", requests)):
            yield from unknown(items, path, "shiftId", names, "the shifts")
            yield from unknown(items, path, "date", dates, "the roster's days")
        for index, person in enumerate(staff):
            if wrong := [each for each in person.get("daysOff", ()) if not _is_date(each)]:
                yield Problem(f"staff.{index}.daysOff", f"{wrong[0]} is not a date")
            if person.get("minMinutes", 0) > person.get("maxMinutes", float("inf")):
                yield Problem(f"staff.{index}", f"for {person['id']}, minMinutes and maxMinutes conflict")
        weekend = [WEEKDAYS.index(name) for name in inputs.get("weekend", DEFAULT_WEEKEND)]
        if (weekend[0] - weekend[-1]) % 7 not in (0, 1, 6):
            yield Problem("weekend", "must be one day, or two days in a row")
        if inputs.get("minRestMinutes") and not all("start" in shift for shift in shifts):
            yield Problem("minRestMinutes", "needs the start of every shift")

    def variables(self, job: Job) -> JsonObject:
        """Models are poor at calendars and clock arithmetic, so they get both worked out."""
        rota = Rota.of(job.inputs)
        return {
            "dates": rota.dates,
            "weekends": [[rota.dates[day] for day in weekend] for weekend in rota.weekends],
            "shifts": [
                {
                    "id": shift.id,
                    "minutes": shift.minutes,
                    "notFollowedBy": [rota.shifts[other].id for other in sorted(shift.not_followed_by)],
                }
                for shift in rota.shifts
            ],
            "staff": job.inputs["staff"],
            "cover": job.inputs["cover"],
            "requests": job.inputs.get("requests", []),
        }

    def finish(self, job: Job, output: JsonObject) -> JsonObject:
        rota = Rota.of(job.inputs)
        rows = _rows(rota, output["assignments"])
        if problems := list(_broken(rota, rows)):
            raise InvalidInput("The roster breaks a hard rule.", problems)
        return {
            **output,
            "penalty": rota.penalty(rows),
            "unmetCover": [
                {
                    "date": rota.dates[cover.day],
                    "shiftId": rota.shifts[cover.shift].id,
                    "missing": cover.required - staffed,
                }
                for cover, staffed in rota.staffing(rows)
                if staffed < cover.required
            ],
            "unmetRequests": [
                {
                    "staffId": rota.staff[wish.person].id,
                    "date": rota.dates[wish.day],
                    "shiftId": rota.shifts[wish.shift].id,
                    "want": wish.want,
                }
                for wish in rota.unmet_wishes(rows)
            ],
        }

    def check_model_output(self, job: Job, output: JsonObject) -> Iterable[Problem]:
        """Only the solver may conclude that there are too few people."""
        for short in output["unmetCover"]:
            yield Problem("assignments", f"{short['shiftId']} on {short['date']} is {short['missing']} short")


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True


def _rows(rota: Rota, assignments: list[JsonObject]) -> list[list[int]]:
    rows = {person.id: [OFF] * len(rota.dates) for person in rota.staff}
    days = {each: day for day, each in enumerate(rota.dates)}
    shifts = {shift.id: index for index, shift in enumerate(rota.shifts)}
    if problems := [
        *unknown(assignments, "assignments", "staffId", rows, "the staff"),
        *unknown(assignments, "assignments", "date", days, "the roster's days"),
        *unknown(assignments, "assignments", "shiftId", shifts, "the shifts"),
        *repeated(assignments, "assignments", "staffId", "date"),
    ]:
        raise InvalidInput("The roster does not fit the request.", problems)
    for each in assignments:
        rows[each["staffId"]][days[each["date"]]] = shifts[each["shiftId"]]
    return list(rows.values())


def _broken(rota: Rota, rows: list[list[int]]) -> Iterator[Problem]:
    for person, row in zip(rota.staff, rows, strict=True):
        if rules := rota.broken_rules(person, row):
            yield Problem("assignments", f"{person.id}'s shifts break {', '.join(rules)}")
