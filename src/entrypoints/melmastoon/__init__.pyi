from melmastoon.api.instance import Melmastoon
from melmastoon.blocking.instance import BlockingMelmastoon
from melmastoon_core.access import Actor, Role
from melmastoon_core.capabilities.anomaly_detect.tenant_models import LabelledRow
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.chat.values import AgentRequest, AgentResponse, Push, Thread
from melmastoon_core.errors import MelmastoonError, Problem
from melmastoon_core.evals.run import EvalRun
from melmastoon_core.events import Event
from melmastoon_core.inference.models import (
    AttemptFailed,
    Failure,
    Model,
    ModelRequest,
    Provider,
    Reply,
    TextSink,
    Usage,
)
from melmastoon_core.inference.provenance import Provenance, ProvenanceMissing, Status, require_provenance
from melmastoon_core.inference.requests import Result
from melmastoon_core.knowledge.values import Document, Passage
from melmastoon_core.prompts.version import PromptVersion
from melmastoon_core.reviews.review import Review

__all__ = [
    "Actor",
    "AgentRequest",
    "AgentResponse",
    "AttemptFailed",
    "BlockingMelmastoon",
    "Document",
    "EvalRun",
    "Event",
    "Failure",
    "Job",
    "LabelledRow",
    "Melmastoon",
    "MelmastoonError",
    "Model",
    "ModelRequest",
    "Passage",
    "Problem",
    "PromptVersion",
    "Provenance",
    "ProvenanceMissing",
    "Provider",
    "Push",
    "Reply",
    "Result",
    "Review",
    "Role",
    "Rules",
    "Status",
    "TextSink",
    "Thread",
    "Usage",
    "require_provenance",
]
