from melmastoon.api.area import Area


class Evals(Area):
    pass
