"""`cellfix demo`: the whole job on a simulated campus, through the same API that a user calls."""

import json
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli import output, remote, reports, surveys, training
from app.cli.output import metres, percent
from app.cli.server import LOOPBACK, Port
from models.options import Effort

if TYPE_CHECKING:
    from cellfix import Client
    from models.scans import Tracks

SITE = "simulated-campus"
SEED = 7
SCAN_SHOWN = 120


def demo(
    port: Port = 8000,
    effort: Annotated[Effort, typer.Option(help="How much time to spend on training.")] = "quick",
    epochs: Annotated[int | None, typer.Option(help="By default, --effort decides.")] = None,
    scale: Annotated[float, typer.Option(min=0.02, max=100, help="The area, in campuses.")] = 1.0,
) -> None:
    """Start the service, survey a simulated campus, train on it, locate a window, and keep serving."""
    from app import launching
    from app.keys.admin_key import ensure_admin_key
    from app.web.sign_in import sign_in_link
    from models.simulator import csv_bytes, simulate

    settings = launching.read_settings()
    launching.bind(LOOPBACK, port).close()  # Or the demo might upload to whatever already has the port.
    settings.make_data_dir()
    folder = settings.data_dir / "demo"
    folder.mkdir(mode=0o700, exist_ok=True)
    site = SITE if scale == 1 else f"{SITE}-{scale:g}"
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with (
        suppress(KeyboardInterrupt),
        remote.connect(f"http://{LOOPBACK}:{port}", ensure_admin_key(settings)) as client,
        _service(client, port, folder / "service.log") as process,
    ):
        _step("2. Uploading a simulated survey")
        survey_file, drive_file = folder / "simulated-survey.csv", folder / "simulated-drive.csv"
        drive = simulate(SEED, scale, tracks=1, scans=300, track_seed=1)
        survey_file.write_bytes(csv_bytes(simulate(SEED, scale)))
        drive_file.write_bytes(csv_bytes(drive))
        surveys.describe(surveys.send(client, survey_file, site, None, {}), survey_file.name)

        model_id = client.site(site)["active_model_id"]
        _step("3. Training: done in an earlier run" if model_id else "3. Training")
        model_id = model_id or training.follow(client, client.train(site, effort=effort, epochs=epochs))["model_id"]
        assert model_id is not None
        reports.show_model(client.model(model_id))

        _step("4. Locating a window of a later simulated drive")
        _locate(client, site, drive, folder)

        _step("Serving until Ctrl-C")
        output.say(f"The map, signed in: {sign_in_link(settings, client.url)}")
        output.say(f"The API's docs:     {client.url}/docs")
        output.say(f"A drive to replay:  {drive_file}")
        process.wait()
        remote.fail(f"The service stopped. Its log is {folder / 'service.log'}", remote.Exit.FAILED)


def _step(title: str) -> None:
    output.say(f"\n{title}", "bold cyan")


@contextmanager
def _service(client: "Client", port: int, log_file: Path) -> Iterator["subprocess.Popen[bytes]"]:
    """`cellfix serve`, which stops when the block ends, or when this process is killed."""
    _step("1. Starting the service")
    command = [sys.executable, "-P", "-m", "app.cli", "serve", "--port", str(port), "--until-stdin-closes"]
    with (
        log_file.open("w") as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, process_group=0) as process,
    ):
        while not client.is_ready():
            if process.poll() is not None:
                remote.fail(f"The service did not start:\n{log_file.read_text()[-2000:]}", remote.Exit.FAILED)
            time.sleep(0.2)
        output.say(f"It is at {client.url}, and logs to {log_file}")
        yield process


def _locate(client: "Client", site: str, drive: "Tracks", folder: Path) -> None:
    from models.grid import distance_m
    from models.simulator import locate_body

    body = locate_body(drive, SCAN_SHOWN, site=site)
    answer = client.locate(**body)
    lat, lon = answer["position"]["lat"], answer["position"]["lon"]
    true_lat, true_lon = drive.lat[SCAN_SHOWN], drive.lon[SCAN_SHOWN]
    output.say(
        f"Located at  {lat:.6f}, {lon:.6f}, within {metres(answer['radius_m'])} at {percent(answer['confidence'])}"
    )
    output.say(f"Truly at    {true_lat:.6f}, {true_lon:.6f}")
    output.say(f"True error  {metres(float(distance_m(lat, lon, true_lat, true_lon)))}", "bold")

    # The command gets a key that can only locate in this site, and reads it from a file, so that none is printed.
    key_name = f"demo of {site}"
    for key in client.keys():  # noqa: SIM118 - not a dictionary
        if key["name"] == key_name:
            client.revoke_key(key["id"])
    key_file, window_file = folder / "locate.key", folder / "window.json"
    key_file.touch(mode=0o600)
    key_file.write_text(client.create_key("locate", name=key_name, sites=[site])["key"])
    window_file.write_text(json.dumps(body))
    headers = f'-H "Authorization: Bearer $(cat {shlex.quote(str(key_file))})" -H "Content-Type: application/json"'
    output.say(f"\nTo repeat it:\ncurl {client.url}/locate {headers} -d {shlex.quote(f'@{window_file}')}")
