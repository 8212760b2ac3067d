"""How soon a new API process answers, and its memory with a model loaded."""

import os
import subprocess
import sys
import time
from statistics import median

from benchmarks.bench import Bench
from benchmarks.sites import requests_for, small_sites, trained
from benchmarks.tables import show
from benchmarks.usage import Usage, cpu_s, resident_mb, timed
from tests.processes import Deployment


def run(bench: Bench) -> None:
    site = small_sites(bench)[0]
    with bench.kept() as kept:
        api = kept.start("api")
        trained(bench, kept, api, site)
        body = requests_for(api, site)[0]
    # A database with this site alone, since an API loads every active model.
    with bench.empty("sqlite") as (deployment, _):
        deployment.run("copy-site", site.name, "--from", kept.settings.data_dir, check=True)
        rounds = [(_import_torch(), *_start(deployment, body)) for _ in range(bench.rounds)]
    torch, ready, answered, memory_mb = zip(*rounds, strict=True)
    usages = {"Importing torch and torchvision": torch, "/readyz answers": ready, "/locate answers": answered}
    baseline, *_ = medians = [Usage.median(list(usage)) for usage in usages.values()]
    rows = [
        {"From the process's start": name, "CPU, s": usage.cpu_s, "Wall, s": usage.wall_s}
        | {"Over the import, by CPU": usage.cpu_s / baseline.cpu_s}
        for name, usage in zip(usages, medians, strict=True)
    ]
    show(f"With the model of {site.name}, the API holds {median(memory_mb):.0f} MB.", rows)


def _import_torch() -> Usage:
    with timed(os.getpid()) as usage:
        subprocess.run([sys.executable, "-c", "import os, torch, torchvision; os._exit(0)"], check=True)
    return usage


def _start(deployment: Deployment, body: bytes) -> tuple[Usage, Usage, float]:
    began = time.perf_counter()
    api = deployment.start("api")
    ready = Usage(time.perf_counter() - began, cpu_s(api.pid))
    api.client.post("/locate", content=body).raise_for_status()
    answered, memory_mb = Usage(time.perf_counter() - began, cpu_s(api.pid)), resident_mb(api.pid)
    api.stop()
    return ready, answered, memory_mb
