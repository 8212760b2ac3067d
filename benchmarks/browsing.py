"""Export, map layers and deletion of a small and a large survey, and the lists."""

from collections import defaultdict

from benchmarks import bare
from benchmarks.bench import Bench
from benchmarks.logs import CAMPUS_READINGS, survey_csv
from benchmarks.tables import show
from benchmarks.usage import timed, timed_to_rest
from tests.processes import Deployment, Process

LAYERS = ("tracks", "coverage", "cells", "signal", "signal?pci={pci}")
LISTS = ("/healthz", "/surveys", "/sites", "/keys")  # The first is the baseline.
LISTED = 50
CALLS = 100


def run(bench: Bench) -> None:
    surveys: dict[str, dict[str, object]] = defaultdict(dict)
    lists: dict[str, dict[str, object]] = defaultdict(dict)
    for database in bench.databases:
        with bench.empty(database) as (deployment, pids):
            api = deployment.start("api")
            for readings in (CAMPUS_READINGS, bench.readings):
                for call, cost in _survey_costs(deployment, api, pids, survey_csv(readings)).items():
                    surveys[call][f"{database}, {readings:,}"] = cost
            for path, cpu_ms in _list_costs(api, pids).items():
                lists[path][database] = cpu_ms
    caption = "CPU seconds by simulated readings. In brackets, over the bare driver's reading or deleting of them."
    show(caption, [{"Call": call, **costs} for call, costs in surveys.items()])
    show(f"CPU ms for a page of {LISTED}.", [{"Call": path, **costs} for path, costs in lists.items()])


def _survey_costs(deployment: Deployment, api: Process, pids: list[int], csv: bytes) -> dict[str, str]:
    survey = api.client.post("/surveys?site=s", content=csv, timeout=None).raise_for_status().json()
    bare.load(deployment, pids, csv)
    reading_s, deleting_s = bare.read(deployment, pids).cpu_s, bare.delete(deployment, pids).cpu_s
    with timed_to_rest(api.pid):
        cells = api.client.get("/sites/s/map/cells").raise_for_status().json()["cells"]
    calls = {layer: ("GET", f"/sites/s/map/{layer.format(**cells[0])}", reading_s) for layer in LAYERS}
    calls["export"] = "GET", f"/surveys/{survey['id']}/export", reading_s
    calls["deletion"] = "DELETE", f"/surveys/{survey['id']}", deleting_s
    costs = {}
    for call, (method, path, baseline_s) in calls.items():
        with timed_to_rest(api.pid, *pids) as usage:
            api.client.request(method, path).raise_for_status()
        costs[call] = f"{usage.cpu_s:.2f} ({usage.cpu_s / baseline_s:.1f})"
    return costs


def _list_costs(api: Process, pids: list[int]) -> dict[str, float]:
    for index in range(LISTED):
        api.client.post(f"/surveys?site=s{index}", content=survey_csv(100)).raise_for_status()
        api.client.post("/keys", json={}).raise_for_status()
    costs = {}
    for path in LISTS:
        with timed(api.pid, *pids) as usage:
            for _ in range(CALLS):
                api.client.get(path, params={"limit": LISTED}).raise_for_status()
        costs[path] = 1000 * usage.cpu_s / CALLS
    return costs
