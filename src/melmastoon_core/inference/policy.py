"""What a tenant decides about its own inference."""

from typing import Self

import attrs

from melmastoon_core.json_values import JsonObject

POLICY = "policy"
BUDGET = "budget"
EVERY_CAPABILITY = "*"
CHAT_COMPLETIONS = "openai.chat"
"""The key under which the OpenAI-compatible route is recorded, and can be forbidden."""
DEFAULT_RETENTION_DAYS = 30


@attrs.frozen(kw_only=True)
class TenantPolicy:
    cloud_forbidden: tuple[str, ...] = ()
    """Capability keys, or `*`, whose data must stay on the tenant's own machines."""
    retention_days: int = DEFAULT_RETENTION_DAYS
    """How long inputs and outputs are kept. Provenance is kept for ever."""

    @classmethod
    def of(cls, stored: JsonObject | None) -> Self:
        stored = stored or {}
        return cls(
            cloud_forbidden=tuple(stored.get("cloudForbidden", ())),
            retention_days=stored.get("retentionDays", DEFAULT_RETENTION_DAYS),
        )

    def stored(self) -> JsonObject:
        return {"cloudForbidden": list(self.cloud_forbidden), "retentionDays": self.retention_days}

    def forbids_cloud(self, capability_key: str) -> bool:
        return capability_key in self.cloud_forbidden or EVERY_CAPABILITY in self.cloud_forbidden
