from laundry import FOLDER
from melmastoon import BlockingMelmastoon

with BlockingMelmastoon.open(capability_folders=[FOLDER]) as ai:
    result = ai.complete("laundry.estimate", {"kilograms": 20}, tenant="acme")
    print(result.output, "by", result.provenance.model)
