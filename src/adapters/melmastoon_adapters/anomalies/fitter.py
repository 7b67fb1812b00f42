import asyncio

import attrs

from melmastoon_adapters.workers.pool import Workers
from melmastoon_core.errors import Misconfigured, TimedOut, Unavailable
from melmastoon_core.inference.models import AttemptFailed
from melmastoon_core.json_values import JsonObject

_LIMIT_S = 600


@attrs.frozen
class WorkerFitter:
    workers: Workers

    async def fit(self, features: list[dict[str, float]], labels: list[bool]) -> JsonObject:
        pool = self.workers.pool("solvers")
        try:
            async with asyncio.timeout(_LIMIT_S):
                fitted: JsonObject = await pool.call("melmastoon_adapters.anomalies.regression:fit", features, labels)
        except ModuleNotFoundError as error:
            hint = 'In the project\'s folder, run: pip install ".[solvers]"'
            raise Misconfigured(f"Fitting needs {error.name}. {hint}") from None
        except AttemptFailed as error:
            raise Unavailable(f"The model was not fitted. {error.detail}") from None
        except TimeoutError:
            raise TimedOut(f"The fit took over {_LIMIT_S} s. Give fewer rows or features.") from None
        return fitted
