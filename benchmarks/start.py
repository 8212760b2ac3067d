"""How soon a new API process answers, and its memory with a model loaded."""

import os
import subprocess
import sys
import time
from statistics import median

from benchmarks.bench import Bench
from benchmarks.load import Target, load, locate_key
from benchmarks.sites import requests_for, small_sites, trained
from benchmarks.tables import show
from benchmarks.usage import Usage, resident_mb, timed
from tests.processes import Deployment


def run(bench: Bench) -> None:
    site, rows = small_sites(bench)[0], []
    with bench.kept() as kept:
        api = kept.start("api")
        trained(bench, kept, api, site)
        bodies = requests_for(api, site)
    for database in bench.databases:
        # A database with this site alone, since an API loads every active model.
        with bench.empty(database) as (deployment, _):
            deployment.run("copy-site", site.name, "--from", kept.settings.data_dir, check=True)
            rounds = [(_import_torch(), *_start(deployment, bodies)) for _ in range(bench.rounds)]
        *usages, memory_mb = zip(*rounds, strict=True)
        torch, ready, answered = (Usage.median(list(usage)) for usage in usages)
        rows.append(
            {"Database": database, "Importing torch and torchvision, s": torch.wall_s}
            | {"/readyz answers, s": ready.wall_s, "Over the import": ready.wall_s / torch.wall_s}
            | {"/locate answers, s": answered.wall_s, "That over the import": answered.wall_s / torch.wall_s}
            | {"MB after full load": median(memory_mb)}
        )
    show(f"From the process's start, with the model of {site.name}.", rows)


def _import_torch() -> Usage:
    with timed(os.getpid()) as usage:
        subprocess.run([sys.executable, "-c", "import os, torch, torchvision; os._exit(0)"], check=True)
    return usage


def _start(deployment: Deployment, bodies: list[bytes]) -> tuple[Usage, Usage, float]:
    began = time.perf_counter()
    api = deployment.start("api")
    ready = Usage(time.perf_counter() - began)
    api.client.post("/locate", content=bodies[0]).raise_for_status()
    answered = Usage(time.perf_counter() - began)
    load(Target(api, "/locate", locate_key(api), bodies), seconds=1)
    memory_mb = resident_mb(api.pid)
    api.stop()
    return ready, answered, memory_mb
