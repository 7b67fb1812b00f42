"""Melmastoon as a library. Importing it opens nothing and reads no environment."""

from melmastoon.api.instance import Melmastoon
from melmastoon_core.capabilities.anomaly_detect.tenant_models import LabelledRow
from melmastoon_core.errors import MelmastoonError
from melmastoon_core.events import Event
from melmastoon_core.inference.provenance import Provenance, ProvenanceMissing, Status, require_provenance
from melmastoon_core.inference.requests import Result
from melmastoon_core.knowledge.values import Document

__all__ = [
    "Document",
    "Event",
    "LabelledRow",
    "Melmastoon",
    "MelmastoonError",
    "Provenance",
    "ProvenanceMissing",
    "Result",
    "Status",
    "require_provenance",
]
