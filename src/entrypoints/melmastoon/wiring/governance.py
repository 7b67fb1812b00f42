from melmastoon.wiring.inference import Inference as I


class Governance(I):
    """Reviews, prompts, evals and the catalog's admin."""
