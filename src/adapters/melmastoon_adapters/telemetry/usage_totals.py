"""This process's usage since it started, added up from the sums that each commit stores anyway."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import accumulate
from operator import add

from melmastoon_adapters.sql.usage import NANOS_PER_USD, Sums
from melmastoon_adapters.telemetry.metrics import Buckets, Metrics
from melmastoon_core.inference.provenance import Provenance
from melmastoon_core.inference.usage import LATENCY_BOUNDS_MS

OTHER = "other"
"""Stands for every name that a tenant or a caller chose."""

_COLUMNS = (
    ("requests", "AI requests that ended, under the model that answered."),
    ("requests_failed", "AI requests that failed."),
    ("requests_held", "AI requests that were held for review."),
    ("cache_hits", "AI requests that were answered from the cache."),
    ("fallbacks", "AI requests that a later step of the chain answered."),
    ("attempts_failed", "Attempts that failed or were barred, under the model that was tried."),
    ("input_tokens", "Tokens sent to models."),
    ("output_tokens", "Tokens that models wrote."),
    ("cost_usd", "What the models cost, in US dollars."),
)
_BOUNDS_S = (*(bound / 1000 for bound in LATENCY_BOUNDS_MS[:-1]), math.inf)


class UsageTotals:
    def __init__(self, capabilities: Collection[str], models: Collection[str]) -> None:
        """Only these names become labels."""
        self._capabilities = {key: key for key in capabilities}
        self._models = {name: name for name in ("", *models)}
        self._rows: dict[tuple[str, str, str, int], Sequence[int]] = {}
        self._latency_ms: defaultdict[str, float] = defaultdict(float)

    def model_label(self, name: str) -> str:
        return self._models.get(name, OTHER)

    def add(self, sums: Sums, records: Sequence[Provenance]) -> None:
        capabilities, models, rows = self._capabilities, self._models, self._rows
        for (_, _, capability, model, purpose, bucket), row in sums.items():
            key = capabilities.get(capability, OTHER), models.get(model, OTHER), purpose, bucket
            rows[key] = tuple(map(add, rows[key], row)) if key in rows else row
        for record in records:
            if record.decision is None:
                self._latency_ms[capabilities.get(record.capability_key, OTHER)] += record.latency_ms

    def show_in(self, metrics: Metrics) -> None:
        for column, (name, meaning) in enumerate(_COLUMNS):
            read = functools.partial(self._summed, column, NANOS_PER_USD if name == "cost_usd" else 1)
            metrics.counter(name, meaning, read, "capability", "model", "purpose")
        metrics.histogram("request_duration_seconds", "How long AI requests took.", self._latencies, "capability")

    def _summed(self, column: int, unit: int) -> dict[tuple[str, ...], float]:
        totals: Counter[tuple[str, ...]] = Counter()
        for (capability, model, purpose, _), row in self._rows.items():
            totals[capability, model, str(purpose)] += row[column]
        return {labels: total / unit for labels, total in totals.items()}

    def _latencies(self) -> dict[str, Buckets]:
        counts: defaultdict[str, list[int]] = defaultdict(lambda: [0] * len(_BOUNDS_S))
        for (capability, _, _, bucket), row in self._rows.items():
            counts[capability][bucket] += row[0]
        return {
            key: Buckets(list(zip(_BOUNDS_S, accumulate(each), strict=True)), self._latency_ms[key] / 1000)
            for key, each in counts.items()
        }
