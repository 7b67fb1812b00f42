from dependency_injector.providers import Singleton

from melmastoon.wiring.inference import Inference as I
from melmastoon_adapters.anomalies.fitter import WorkerFitter
from melmastoon_core.capabilities.anomaly_detect.tenant_models import AnomalyModels


class Operations(I):
    """What the operations capabilities keep for a tenant."""

    anomaly_fitter = Singleton(WorkerFitter, I.workers)
    anomaly_models = Singleton(AnomalyModels, anomaly_fitter, I.tenant_data, I.clock)
