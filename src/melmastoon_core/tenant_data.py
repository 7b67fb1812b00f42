"""Small named documents that belong to a tenant: its policies, its budget, its fitted models."""

from typing import Protocol

from melmastoon_core.json_values import JsonObject


class TenantData(Protocol):
    async def get(self, tenant_id: str, name: str) -> JsonObject | None:
        """Served from memory, so the caller must not change it. A write shows in every process within a second."""

    async def put(self, tenant_id: str, name: str, value: JsonObject | None) -> None:
        """Replace the document; None removes it."""
