"""Every error that the library raises, embedded or remote."""

from melmastoon_adapters.local.model_pull import ModelDamaged
from melmastoon_adapters.local.model_store import ModelMissing
from melmastoon_core.catalog.capability import CapabilityNotFound
from melmastoon_core.catalog.register_capability import CapabilityExists
from melmastoon_core.chat.errors import (
    AgentFailed,
    BadResponse,
    ImportConflict,
    MessageIdReused,
    ProjectNotFound,
    RequestExpired,
)
from melmastoon_core.errors import (
    Conflict,
    Forbidden,
    InvalidInput,
    Malformed,
    MelmastoonError,
    Misconfigured,
    NotFound,
    RateLimited,
    TimedOut,
    TokenExpired,
    TooLarge,
    Unauthenticated,
    Unavailable,
)
from melmastoon_core.evals.errors import NoSuite
from melmastoon_core.inference.complete_chat import ModelNotFound
from melmastoon_core.inference.errors import (
    BudgetExceeded,
    Cancelled,
    ChainExhausted,
    CloudForbidden,
    DeadlineExceeded,
    IdempotencyConflict,
    InvalidInputs,
    InvalidOutput,
    NoModel,
    RequestInProgress,
    StreamBroken,
)
from melmastoon_core.inference.provenance import ProvenanceMissing
from melmastoon_core.knowledge.errors import DocumentExists, UnreadableFile
from melmastoon_core.prompts.errors import EvalRequired, SecondPersonRequired, StaleProposal, WrongStage
from melmastoon_core.prompts.lint.report import PromptLintFailed
from melmastoon_core.reviews.review import ReviewClosed
from melmastoon_core.sync.contract import BundleRefused, ChainRefused, CloudUnreachable
from melmastoon_core.sync.node.synchronise import SyncIncomplete

__all__ = [
    "AgentFailed",
    "BadResponse",
    "BudgetExceeded",
    "BundleRefused",
    "Cancelled",
    "CapabilityExists",
    "CapabilityNotFound",
    "ChainExhausted",
    "ChainRefused",
    "CloudForbidden",
    "CloudUnreachable",
    "Conflict",
    "DeadlineExceeded",
    "DocumentExists",
    "EvalRequired",
    "Forbidden",
    "IdempotencyConflict",
    "ImportConflict",
    "InvalidInput",
    "InvalidInputs",
    "InvalidOutput",
    "Malformed",
    "MelmastoonError",
    "MessageIdReused",
    "Misconfigured",
    "ModelDamaged",
    "ModelMissing",
    "ModelNotFound",
    "NoModel",
    "NoSuite",
    "NotFound",
    "ProjectNotFound",
    "PromptLintFailed",
    "ProvenanceMissing",
    "RateLimited",
    "RequestExpired",
    "RequestInProgress",
    "ReviewClosed",
    "SecondPersonRequired",
    "StaleProposal",
    "StreamBroken",
    "SyncIncomplete",
    "TimedOut",
    "TokenExpired",
    "TooLarge",
    "Unauthenticated",
    "Unavailable",
    "UnreadableFile",
    "WrongStage",
]
