from melmastoon.api.area import Area


class Prompts(Area):
    pass
