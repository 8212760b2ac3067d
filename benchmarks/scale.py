"""Training and /locate on simulated sites, from a campus to a city."""

from typing import Any

from benchmarks.bench import Bench
from benchmarks.load import Target, in_turns, locate_key
from benchmarks.sites import requests_for, simulated, trained
from benchmarks.tables import show
from benchmarks.usage import resident_mb, timed
from tests.processes import Process


def run(bench: Bench) -> None:
    sites = [simulated(scale) for scale in bench.scales]
    with bench.kept() as deployment:
        api = deployment.start("api")
        jobs = [trained(bench, deployment, api, site) for site in sites]
        models = [api.client.get(f"/models/{job['model_id']}").raise_for_status().json() for job in jobs]
        key = locate_key(api)
        loads = in_turns(bench, {site.name: Target(api, "/locate", key, requests_for(api, site)) for site in sites})
        api_mb = resident_mb(api.pid)
        calls = [_model_calls(api, site.name, model) for site, model in zip(sites, models, strict=True)]

    training, serving = [], []
    for scale, job, model, load in zip(bench.scales, jobs, models, loads.values(), strict=True):
        data, errors = model["report"]["data"], model["report"]["errors"]
        training.append(
            {"Campuses": scale, "Scans": data["scans"], "Cells": data["cells"], "Squares": data["squares"]}
            | {"CPU, s": job["cpu_s"], "Wall, s": job["wall_s"], "Peak, MB": job["peak_mb"]}
            | {f"`{stage}`, CPU s": cpu_s for stage, cpu_s in job["stages_cpu_s"].items()}
        )
        error_m = {method: f"{one['median_m']} / {one['mean_m']}" for method, one in errors.items()}
        serving.append(
            {"Campuses": scale, "Error, m": error_m["fine"], "WKNN's, m": error_m["wknn"]}
            | {"Refused": f"{model['report']['refused_share']:.1%}", "/locate, CPU ms": load.cpu_ms_a_window}
            | {"Against the first": load.cpu_ms_a_window / loads[sites[0].name].cpu_ms_a_window}
        )
    show(f"Simulated sites, trained with {bench.effort} effort.", training)
    show(f"Median / mean error on held-out tracks. With all these models, the API held {api_mb:.0f} MB.", serving)
    show("CPU seconds of the calls that read a model or its job.", calls)


def _model_calls(api: Process, site: str, model: dict[str, Any]) -> dict[str, object]:
    layers = {layer: f"/models/{model['id']}/map/{layer}" for layer in ("error", "survey-next")}
    row: dict[str, object] = {"Site": site, "Model, MB": model["size_bytes"] / 1e6}
    for name, path in ({path: f"{path}?site={site}" for path in ("/models", "/train")} | layers).items():
        api.client.get(path).raise_for_status()  # Starts the child process, if it needs one.
        with timed(api.pid) as usage:
            api.client.get(path).raise_for_status()
        row[name] = usage.cpu_s
    return row
