"""/locate against its baselines, in batches, and at half load."""

import sys
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.load import Target, in_turns, locate_key
from benchmarks.sites import requests_for, small_sites, trained
from benchmarks.tables import show
from tests.processes import Deployment, Process

BATCH = 100


def run(bench: Bench) -> None:
    with bench.kept() as deployment:
        api = deployment.start("api")
        key = locate_key(api)
        requests = {}
        for site in small_sites(bench):
            trained(bench, deployment, api, site)
            requests[site.name] = requests_for(api, site)
        baselines, limit = _start(deployment, "benchmarks.baselines"), _start(deployment, "benchmarks.limit")
        for name, bodies in requests.items():
            batches = [b'{"requests":[%b]}' % b",".join(bodies[at : at + BATCH]) for at in _full_batches(bodies)]
            targets = {
                "/locate": Target(api, "/locate", key, bodies),
                "WKNN": Target(baselines, "/wknn", key, bodies),
                "The paper's network": Target(baselines, "/paper", key, bodies, connections=1),
                "The limit": Target(limit, "/locate", key, bodies),
                f"/locate/batch of {BATCH}": Target(api, "/locate/batch", key, batches, BATCH, connections=1),
                "/locate, one at a time": Target(api, "/locate", key, bodies, connections=1),
                "WKNN, one at a time": Target(baselines, "/wknn", key, bodies, connections=1),
            }
            _compare(bench, f"{name}, {len(bodies)} different windows", targets)


def _compare(bench: Bench, title: str, targets: dict[str, Target]) -> None:
    loads = in_turns(bench, targets)
    own = loads["/locate"]
    rows = [
        {"Route": name, "Windows a second": load.windows_a_second, "CPU ms a window": load.cpu_ms_a_window}
        | {"/locate's rate over this, by CPU": load.cpu_ms_a_window / own.cpu_ms_a_window}
        | {"By the clock": own.windows_a_second / load.windows_a_second}
        for name, load in loads.items()
    ]
    show(f"{title}, at full load.", rows)

    # The limit takes the same rate, to show how much of the tail is the machine's.
    paced = in_turns(bench, {name: targets[name] for name in ("/locate", "The limit")}, own.windows_a_second / 2)
    rows = [
        {"Route": name, "Windows a second": load.windows_a_second, "Median, ms": load.median_ms}
        | {"p99, ms": load.p99_ms, "p99 over median": load.p99_ms / load.median_ms}
        for name, load in paced.items()
    ]
    show("At half of /locate's rate, arriving at random.", rows)


def _full_batches(bodies: list[bytes]) -> range:
    if len(bodies) < BATCH:
        raise SystemExit(f"A batch needs {BATCH} windows, and the site answers only {len(bodies)}.")
    return range(0, len(bodies) - BATCH + 1, BATCH)


def _start(deployment: Deployment, module: str) -> Process:
    deployment.command = (sys.executable, "-m", module)
    deployment.env["PYTHONPATH"] = str(Path(__file__).parents[1])
    return deployment.start("api")
