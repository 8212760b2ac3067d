"""The API's memory under sustained full load."""

from benchmarks.bench import Bench
from benchmarks.load import Target, load, locate_key
from benchmarks.sites import requests_for, small_sites, trained
from benchmarks.tables import show
from benchmarks.usage import resident_mb

SAMPLES = 10


def run(bench: Bench) -> None:
    site, step_s = small_sites(bench)[0], max(1, bench.soak_s // SAMPLES)
    with bench.kept() as deployment:
        api = deployment.start("api")
        trained(bench, deployment, api, site)
        target = Target(api, "/locate", locate_key(api), requests_for(api, site))
        rows, requests = [], 0
        for step in range(1, SAMPLES + 1):
            requests += round(load(target, step_s).windows_a_second * step_s)
            rows.append({"Seconds": step * step_s, "Requests": requests, "MB": f"{resident_mb(api.pid):.1f}"})
    show(f"The API's resident memory, locating in {site.name}.", rows)
