from melmastoon.http.routing import Body, Call, Routes
from melmastoon_core.capabilities.anomaly_detect.tenant_models import AnomalyModel, LabelledRow

routes = Routes("Anomaly models")
_PATH = "/api/v1/ai/anomaly-models/{kind}"


class LabelledRowBody(Body):
    features: dict[str, float]
    anomalous: bool


class LabelledRowsBody(Body):
    rows: list[LabelledRowBody]


@routes.put(_PATH)
async def fit_anomaly_model(call: Call, kind: str, body: LabelledRowsBody) -> AnomalyModel:
    """Fit the tenant's model for this kind of event, in place of any earlier one."""
    rows = [LabelledRow(row.features, row.anomalous) for row in body.rows]
    return await call.container.anomaly_models().fit(call.actor, kind, rows)


@routes.get(_PATH)
async def get_anomaly_model(call: Call, kind: str) -> AnomalyModel:
    """What the model was fitted on, and how well it did on rows that it had not seen."""
    return await call.container.anomaly_models().get(call.actor, kind)


@routes.delete(_PATH, status=204)
async def remove_anomaly_model(call: Call, kind: str) -> None:
    """Remove the model, so that the rules take over."""
    await call.container.anomaly_models().remove(call.actor, kind)
