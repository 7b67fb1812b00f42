from melmastoon.api.area import Area


class Catalog(Area):
    pass
