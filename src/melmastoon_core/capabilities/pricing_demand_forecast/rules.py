import math
from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from statistics import fmean

from melmastoon_core.capabilities.pricing_demand_forecast.days import days_after, rooms_by_day
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import Problem
from melmastoon_core.json_values import JsonObject

_DAYS_SHOWN = 31


class ForecastRules(Rules):
    def check_inputs(self, inputs: JsonObject) -> Iterable[Problem]:
        for day, count in Counter(each["date"] for each in inputs["history"]).items():
            if count > 1:
                yield Problem("history", f"has {day} more than once; give one total for each day")
            if not "1950" < day < "2200":
                yield Problem("history", f"has {day}; give Gregorian dates from 1950 to 2199")

    def variables(self, job: Job) -> JsonObject:
        """A summary: the bookings never reach a model."""
        history = rooms_by_day(job.inputs)
        last = max(history)

        def mean_of(start: int, count: int) -> float | None:
            found = [history[day] for day in days_after(last + timedelta(start), count) if day in history]
            return round(fmean(found), 1) if found else None

        summary = {
            "lastKnownDay": str(last),
            "daysOfHistory": len(history),
            "horizonDays": job.inputs["horizonDays"],
            "capacity": job.inputs.get("capacity"),
            "meanOfLast28Days": mean_of(-28, 28),
            "meanOfSameDaysAYearAgo": mean_of(-364, job.inputs["horizonDays"]),
        }
        return {"summary": {name: value for name, value in summary.items() if value is not None}}

    def explanation_variables(self, job: Job, result: JsonObject) -> JsonObject:
        days = result["days"]
        shown = [{**day, "weekday": f"{date.fromisoformat(day['date']):%a}"} for day in days[:_DAYS_SHOWN]]
        later = [days[start : start + 7] for start in range(_DAYS_SHOWN, len(days), 7)]
        weeks = [{"from": week[0]["date"], "mean": round(fmean(day["value"] for day in week))} for week in later]
        return {**self.variables(job), "result": {"days": shown, "laterWeeks": weeks, "note": result["explanation"]}}

    def check_output(self, job: Job, output: JsonObject) -> Iterable[Problem]:
        last = date.fromisoformat(max(each["date"] for each in job.inputs["history"]))
        wanted = [str(day) for day in days_after(last, job.inputs["horizonDays"])]
        if [day["date"] for day in output["days"]] != wanted:
            yield Problem("days", f"must be each day from {wanted[0]} to {wanted[-1]}, in order")
        for index, day in enumerate(output["days"]):
            if not day["low"] <= day["value"] <= day["high"]:
                yield Problem(f"days.{index}", "must have its value between low and high")
            if day["high"] > job.inputs.get("capacity", math.inf):
                yield Problem(f"days.{index}", "exceeds the capacity")
