from melmastoon.wiring.inference import Inference as I


class Operations(I):
    """What the operations capabilities keep for a tenant."""
