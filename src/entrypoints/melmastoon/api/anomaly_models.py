from collections.abc import Sequence

from melmastoon.api.area import Area
from melmastoon_core.capabilities.anomaly_detect.tenant_models import AnomalyModel, LabelledRow


class AnomalyModels(Area):
    async def fit(self, kind: str, rows: Sequence[LabelledRow], *, tenant: str) -> AnomalyModel:
        """Fit the model that `anomaly.detect` uses for this kind of event, in place of any earlier one."""
        return await self.container.anomaly_models().fit(self._actor(tenant), kind, rows)

    async def get(self, kind: str, *, tenant: str) -> AnomalyModel:
        return await self.container.anomaly_models().get(self._actor(tenant), kind)

    async def remove(self, kind: str, *, tenant: str) -> None:
        await self.container.anomaly_models().remove(self._actor(tenant), kind)
