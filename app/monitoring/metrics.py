"""Prometheus metrics. The API processes of one host add theirs up through files in PROMETHEUS_MULTIPROC_DIR."""

from dataclasses import dataclass
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10, 60)
_REQUESTS = Counter("cellfix_requests", "Requests answered.", ("method", "route", "status"))
_DURATION = Histogram("cellfix_request_seconds", "Time taken to answer.", ("method", "route"), buckets=_BUCKETS_S)
_WINDOWS = Counter("cellfix_windows", "Windows asked about, singly or in batches.", ("outcome",))
_MODEL_LOADS = Counter("cellfix_model_loads", "Models read into memory.", ("outcome",))

WINDOWS_LOCATED, WINDOWS_REFUSED = _WINDOWS.labels("located"), _WINDOWS.labels("refused")
MODELS_LOADED, MODELS_CORRUPT = _MODEL_LOADS.labels("loaded"), _MODEL_LOADS.labels("corrupt")


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(method, route, status), _DURATION.labels(method, route)


def count_request(method: str, route: str, status: int, duration_s: float) -> None:
    requests, duration = _series(method, route, status)
    requests.inc()
    duration.observe(duration_s)


def exposition(workers: int | None, jobs: dict[str, int]) -> bytes:
    """With the number of live workers, None in a database outage, and that of the unfinished jobs by state."""
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    gauges = [GaugeMetricFamily("cellfix_database_up", "Whether the database answers.", workers is not None)]
    if workers is not None:
        gauges.append(GaugeMetricFamily("cellfix_workers", "Workers alive, on any host.", workers))
        gauges.append(GaugeMetricFamily("cellfix_jobs", "Unfinished jobs, on any host.", labels=["state"]))
        for state, count in jobs.items():
            gauges[-1].add_metric([state], count)
    registry.register(_Fixed(gauges))
    return generate_latest(registry)


@dataclass(eq=False)
class _Fixed:
    gauges: list[GaugeMetricFamily]

    def collect(self) -> list[GaugeMetricFamily]:
        return self.gauges
