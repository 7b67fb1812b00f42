"""The gates that a version can fail to pass."""

from melmastoon_core.errors import Conflict, Forbidden


class WrongStage(Conflict):
    """Only a draft can be submitted, and only a candidate can be promoted or tested on live traffic."""

    code = "MELMASTOON.AI.PROMPT_WRONG_STAGE"


class EvalRequired(Conflict):
    """No eval shows that this version passes its suite and is no worse than the active one."""

    code = "MELMASTOON.AI.EVAL_REQUIRED"


class StaleProposal(Conflict):
    """The active version, the suite or the model has changed since the promotion was proposed."""

    code = "MELMASTOON.AI.PROMOTION_STALE"


class SecondPersonRequired(Forbidden):
    """The tenant requires that someone other than a version's author approves it."""

    code = "MELMASTOON.AI.SECOND_PERSON_REQUIRED"
