"""Trained sites, made as a user makes them, and the requests that devices would send them."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from app.formats.reading import read_survey
from app.formats.tracks import to_tracks
from benchmarks.bench import Bench
from benchmarks.usage import Peak, cpu_s, timed
from models.scans import Tracks
from models.simulator import csv_bytes, locate_body, simulate
from models.windows import WINDOW_SCANS, first_scans
from tests.processes import Deployment, Process

REQUESTS = 500
SCANS_AN_UPLOAD = 200_000
JOB_POLL_S = 1


@dataclass(frozen=True)
class Site:
    name: str
    surveys: Callable[[], Iterable[bytes]]
    later: Callable[[], Tracks]  # Tracks that it was not trained on.


def simulated(scale: int) -> Site:
    def surveys() -> Iterator[bytes]:
        tracks = simulate(scale=scale)
        for first in range(0, len(tracks), SCANS_AN_UPLOAD):
            yield csv_bytes(tracks.select(np.arange(first, min(first + SCANS_AN_UPLOAD, len(tracks)))))

    return Site(f"simulated-{scale}", surveys, lambda: simulate(scale=scale, tracks=REQUESTS, scans=40, track_seed=1))


def real(folder: Path) -> Site:
    survey, later = folder / "train.csv.gz", folder / "test.csv.gz"
    return Site(folder.name, lambda: [survey.read_bytes()], lambda: read_tracks(later))


def read_tracks(file: Path) -> Tracks:
    survey = read_survey(file)
    return to_tracks(survey.scans, survey.readings)


def small_sites(bench: Bench) -> list[Site]:
    """The real surveys that were asked for, or else a simulated campus."""
    return [real(bench.datasets / name) for name in bench.surveys] if bench.datasets else [simulated(1)]


def trained(bench: Bench, deployment: Deployment, api: Process, site: Site) -> dict[str, Any]:
    """What training the site took. It is uploaded and trained unless the deployment's folder says that it has been."""
    record = deployment.folder / f"{site.name}-{bench.effort}.json"
    if not record.exists():
        for survey in site.surveys():
            api.client.post("/surveys", params={"site": site.name}, content=survey, timeout=None).raise_for_status()
        record.write_text(json.dumps(_train(deployment, api, site, bench.effort)))
    return dict(json.loads(record.read_text()))


def _train(deployment: Deployment, api: Process, site: Site, effort: str) -> dict[str, Any]:
    worker = deployment.start("worker")  # A new one, so that its peak memory is this job's.
    asked = {"site": site.name, "options": {"effort": effort}}
    stage_ends_s = {}
    with Peak(worker.pid) as peak, timed(worker.pid) as usage:
        job = api.client.post("/train", json=asked).raise_for_status().json()
        while job["state"] in ("queued", "running"):
            time.sleep(JOB_POLL_S)
            job = api.client.get(f"/train/{job['id']}").raise_for_status().json()
            stage_ends_s[job["stage"] or "queued"] = cpu_s(worker.pid)
    worker.stop()
    if job["state"] != "succeeded":
        raise SystemExit(f"Training {site.name} failed: {job['error']}")
    stages = dict(zip(stage_ends_s, np.diff([0, *stage_ends_s.values()]).tolist(), strict=True))
    return {"model_id": job["model_id"], "peak_mb": peak.mb, "stages_cpu_s": stages, **vars(usage)}


def requests_for(api: Process, site: Site) -> list[bytes]:
    """Windows spread over the later tracks: full ones, or on tracks too sparse for that, what the last 120 s hold.

    Those that the site refuses are left out: a refusal is quicker.
    """
    tracks = site.later()
    length = np.arange(len(tracks)) - first_scans(tracks) + 1
    shuffled = np.random.default_rng(0).permutation(len(tracks))
    chosen = shuffled[np.argsort(length[shuffled] < WINDOW_SCANS, kind="stable")[:REQUESTS]]
    bodies = [locate_body(tracks, newest, int(length[newest]), site=site.name) for newest in chosen.tolist()]
    results = api.client.post("/locate/batch", json={"requests": bodies}).raise_for_status().json()["results"]
    answered = [body for body, result in zip(bodies, results, strict=True) if "position" in result]
    if not answered:
        raise SystemExit(f"{site.name} answers no window of its later tracks.")
    return [json.dumps(body, separators=(",", ":")).encode() for body in answered]
