"""Why a task is left out."""

from melmastoon_core.capabilities.housekeeping_route_optimize.workday import Task, Workday, clock_of

TOLERANCE = 1e-6
NO_ROOM = "No time or cart space is left for it beside the other tasks."


def obstacle(day: Workday, task: Task) -> str | None:
    """What would keep the task from being done even if it were the only one."""
    carriers = [each for each in day.staff if each.capacity is None or task.load <= each.capacity + TOLERANCE]
    if not carriers:
        return f"Its load of {task.load:g} is more than any cart holds."
    reached = False
    for person in carriers:
        there, back = day.travel.minutes(person.base, task.location), day.travel.minutes(task.location, person.base)
        for span in person.rounds():
            start = max(span.start + there, task.earliest)
            if start <= task.latest_start + TOLERANCE:
                reached = True
                if start + task.minutes + back <= span.end + TOLERANCE:
                    return None
    if not reached:
        return f"Nobody can be there by {clock_of(task.latest_start)}."
    return "Nobody can finish it and be back before a break or the end of the shift."
