"""A split of one prompt's traffic between its active version and candidates."""

from datetime import datetime

import attrs

CONTROL = "control"


@attrs.frozen(kw_only=True)
class AbArm:
    name: str
    """As provenance records it. It ends with the test's id, so that two tests never share a name."""
    version_id: str
    percent: int


@attrs.frozen(kw_only=True)
class AbTest:
    id: str
    tenant_id: str
    prompt_id: str
    arms: tuple[AbArm, ...]
    """The control comes first."""
    approved_by: str
    started_at: datetime
    ended_at: datetime | None = None
