from melmastoon_core.errors import Conflict


class NoSuite(Conflict):
    """The prompt names an eval suite that has no cases yet."""

    code = "MELMASTOON.AI.EVAL_SUITE_MISSING"
