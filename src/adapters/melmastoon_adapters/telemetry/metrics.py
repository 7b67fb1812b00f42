"""One instance's metrics. Each is read when it is scraped, so the work that it measures pays nothing for it."""

import asyncio
import inspect
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from melmastoon_core.errors import Unavailable

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_READ_TIMEOUT_S = 3


class Buckets(NamedTuple):
    counts: Sequence[tuple[float, int]]
    """Each upper bound with the count up to it. The last bound is infinite."""
    total: float


Reading = float | Mapping[Any, float] | Mapping[Any, Buckets]
"""A number, or one for each label value or tuple of them. Label values must come from a set that no tenant can grow."""
Read = Callable[[], Reading | Awaitable[Reading]]


class _Metric(NamedTuple):
    kind: str
    meaning: str
    read: Read
    labels: tuple[str, ...]


class Metrics:
    """Names gain the prefix `melmastoon_`, and a counter's the suffix `_total`."""

    def __init__(self) -> None:
        self._metrics: dict[str, _Metric] = {}
        self.http_errors: Counter[str] = Counter()
        self.counter("http_errors", "Error answers of the HTTP API.", lambda: self.http_errors, "code")

    def gauge(self, name: str, meaning: str, read: Read, *labels: str) -> None:
        self._metrics[name] = _Metric("gauge", meaning, read, labels)

    def counter(self, name: str, meaning: str, read: Read, *labels: str) -> None:
        self._metrics[name] = _Metric("counter", meaning, read, labels)

    def histogram(self, name: str, meaning: str, read: Read, *labels: str) -> None:
        self._metrics[name] = _Metric("histogram", meaning, read, labels)

    async def text(self) -> str:
        """In Prometheus's format. What cannot be read now is left out, since an outage is when the rest is needed."""
        from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

        families = await asyncio.gather(*(_family(f"melmastoon_{n}", each) for n, each in self._metrics.items()))
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        collected: Any = _Collected([family for family in families if family is not None])
        registry.register(collected)
        return generate_latest(registry).decode()


class _Collected:
    def __init__(self, families: list[Any]) -> None:
        self._families = families

    def collect(self) -> list[Any]:
        return self._families


async def _family(name: str, metric: _Metric) -> Any:
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
    from prometheus_client.utils import floatToGoString

    try:
        async with asyncio.timeout(_READ_TIMEOUT_S):
            reading: Any = metric.read()
            reading = await reading if inspect.isawaitable(reading) else reading
    except (Unavailable, TimeoutError):
        return None
    kinds: Any = {"gauge": GaugeMetricFamily, "counter": CounterMetricFamily, "histogram": HistogramMetricFamily}
    family = kinds[metric.kind](name, metric.meaning, labels=metric.labels)
    spelt: Any = floatToGoString
    for key, value in (reading if metric.labels else {(): reading}).items():
        labels = key if isinstance(key, tuple) else (key,)
        if isinstance(value, Buckets):
            family.add_metric(labels, [(spelt(bound), count) for bound, count in value.counts], value.total)
        else:
            family.add_metric(labels, value)
    return family
