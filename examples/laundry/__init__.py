"""A capability in a package of your own. Run it from the folder above, with `python -m laundry`."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from melmastoon import Job, Problem, Rules

FOLDER = Path(__file__).with_name("capability")
KILOGRAMS_PER_LOAD = 8
MINUTES_PER_LOAD = 45


class LaundryRules(Rules):
    """They hold for a model, for the local method and for a reviewer alike."""

    def check_output(self, job: Job, output: dict[str, Any]) -> Iterable[Problem]:
        if output["loads"] * KILOGRAMS_PER_LOAD < job.inputs["kilograms"]:
            yield Problem("loads", f"must be enough for the weight, at {KILOGRAMS_PER_LOAD} kg each")


def by_weight(job: Job) -> dict[str, Any]:
    loads = math.ceil(job.inputs["kilograms"] / KILOGRAMS_PER_LOAD)
    return {"loads": loads, "minutes": loads * MINUTES_PER_LOAD}
