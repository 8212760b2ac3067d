"""Load from wrk, and what each request cost the server."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.bench import Bench
from benchmarks.usage import timed
from tests.processes import Process

SCRIPT = Path(__file__).with_name("requests.lua")
JSON = {"Content-Type": "application/json"}
PACED_CONNECTIONS = 64  # Enough that requests arrive as if from independent devices.


@dataclass(frozen=True)
class Target:
    server: Process
    path: str
    key: str
    bodies: list[bytes]
    windows_a_request: int = 1
    # Work under way when wrk stops is paid for but not counted, so slow routes get one connection.
    connections: int = 16


class Load(NamedTuple):
    windows_a_second: float
    cpu_ms_a_window: float
    median_ms: float
    p99_ms: float


def locate_key(api: Process) -> str:
    return str(api.client.post("/keys", json={"scope": "locate"}).raise_for_status().json()["key"])


def load(target: Target, seconds: int, rate: float | None = None) -> Load:
    """As fast as the server answers, or at about `rate` requests a second. Any failed request ends the run."""
    connections = PACED_CONNECTIONS if rate else target.connections
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=60s", f"-s{SCRIPT}"]
    command += ["-H", f"Authorization: Bearer {target.key}", "-H", "Content-Type: application/json"]
    with tempfile.NamedTemporaryFile() as bodies:
        Path(bodies.name).write_bytes(b"\n".join(target.bodies))
        command += [target.server.url + target.path, "--", bodies.name, str(1000 * connections / rate if rate else 0)]
        with timed(target.server.pid) as usage:
            output = subprocess.check_output(command, env=os.environ | {"PAUSING": str(int(bool(rate)))}, text=True)
    requests, failed, duration_us, median_us, p99_us = map(float, output.splitlines()[-1].split())
    if failed or not requests:
        raise SystemExit(f"{target.path}: {failed:.0f} of {requests:.0f} requests failed.")
    windows = requests * target.windows_a_request
    return Load(1e6 * windows / duration_us, 1000 * usage.cpu_s / windows, median_us / 1000, p99_us / 1000)


def in_turns(bench: Bench, targets: Mapping[str, Target], rate: float | None = None) -> dict[str, Load]:
    """Each target's medians. They take turns, so that a busy spell on the machine falls on all of them."""
    for target in targets.values():
        target.server.client.post(target.path, content=target.bodies[0], headers=JSON).raise_for_status()
    rounds = [[load(target, bench.load_s, rate) for target in targets.values()] for _ in range(bench.rounds)]
    medians = (Load(*map(median, zip(*loads, strict=True))) for loads in zip(*rounds, strict=True))
    return dict(zip(targets, medians, strict=True))
