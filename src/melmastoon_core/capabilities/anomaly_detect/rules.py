import contextlib
from collections.abc import Iterable

from melmastoon_core.capabilities.anomaly_detect.features import by_key, features_of, key_of
from melmastoon_core.capabilities.anomaly_detect.model import by_model, model_name, signs_unknown_to
from melmastoon_core.capabilities.anomaly_detect.signs import ANOMALOUS_FROM, TRAVEL, risks
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import Problem
from melmastoon_core.inference.models import AttemptFailed
from melmastoon_core.json_values import JsonObject


class AnomalyRules(Rules):
    def check_inputs(self, inputs: JsonObject) -> Iterable[Problem]:
        features = inputs.get("features", {})
        if not features and "event" not in inputs:
            yield Problem("features", "needs at least one number, unless `event` is given")
        if len(by_key(features)) < len(features):
            yield Problem("features", "has two names that differ only in case or punctuation")

    def tenant_data_name(self, inputs: JsonObject) -> str:
        return model_name(inputs["kind"])

    def variables(self, job: Job) -> JsonObject:
        """A model sees numbers alone: no place, device or time of an event."""
        features = features_of(job.inputs)
        findings = [reason for risk, reason in risks(features) if risk > 0]
        variables = {"kind": job.inputs["kind"], "features": features, "findings": findings}
        with contextlib.suppress(AttemptFailed):
            fitted = by_model(job)
            variables["fitted"] = {"score": f"{fitted['score']:.3f}", "reasons": fitted["reasons"]}
        return variables

    def finish(self, job: Job, output: JsonObject) -> JsonObject:
        return {**output, "anomalous": output["score"] >= ANOMALOUS_FROM}

    def check_output(self, job: Job, output: JsonObject) -> Iterable[Problem]:
        speed = by_key(features_of(job.inputs)).get(key_of(TRAVEL.feature), 0)
        if speed > TRAVEL.alarming and not output["anomalous"] and TRAVEL in signs_unknown_to(job.tenant_data):
            yield Problem("score", f"must be at least {ANOMALOUS_FROM}, since the travel is impossible")
