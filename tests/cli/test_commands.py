import csv
import io
import json
import subprocess
import sys
from xml.etree import ElementTree

import polars as pl
import pytest
from typer.testing import CliRunner

from app.cli import cli
from app.cli.connection import Connection
from models.simulator import csv_bytes, simulate
from tests.postgres import free_port

on_one_database = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)


@pytest.fixture
def cellfix(server, shared, tmp_path, monkeypatch):
    """Runs a command in an empty folder, with the admin key that it finds by itself, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    env = shared.env | {"CELLFIX_URL": server.url, "CELLFIX_KEY": None}

    def run(*arguments, code=0, input=None):
        result = CliRunner().invoke(cli, list(map(str, arguments)), input=input, env=env, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def drive(tmp_path):
    file = tmp_path / "drive.csv"
    file.write_bytes(csv_bytes(simulate(scale=0.05, tracks=2, scans=40, track_seed=1)))
    return file


def test_help_imports_nothing_heavy():
    script = "import sys, app.cli; app.cli.cli(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, check=True).stdout
    assert "upload" in loaded
    assert not {"numpy", "httpx", "pydantic", "sqlalchemy", "fastapi", "torch"} & set(loaded.split())


def test_the_admin_key_never_leaves_this_machine(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CELLFIX_ADMIN_KEY", "the-admin-key-of-this-machine")
    monkeypatch.delenv("CELLFIX_KEY", raising=False)
    for url in ("http://127.0.0.1:8000", "localhost:8000", "http://[::1]:8000"):
        assert Connection.of(url, None).secret() == "the-admin-key-of-this-machine"
    for url in ("https://example.org", "http://127.0.0.1.example.org", "http://localhost@example.org"):
        assert Connection.of(url, None).secret() is None


@on_one_database
def test_a_bad_file_does_not_stop_the_others_and_names_stay_text(cellfix, drive, site):
    (bad := drive.with_name("bad.csv")).write_text("a,\x1b[2Jb\n1,2\n")
    named = drive.rename(drive.with_name("[bold]:smile:.csv"))
    done = cellfix("upload", bad, named, "--site", site, "--json", code=6)
    (survey,) = json.loads(done.stdout)
    assert (survey["scans"], survey["is_new"]) == (80, True)
    assert "bad.csv: Found no column" in done.stderr
    assert "--column lat=Y" in done.stderr
    assert "\x1b" not in done.stderr
    assert "uploaded before" in cellfix("upload", named, "--site", site).stdout
    assert cellfix("surveys", "--site", site).stdout.split("\n")[2].split()[:3] == [survey["id"], site, named.name]

    cellfix("surveys", "delete", survey["id"], input="n\n", code=1)
    assert len(pl.read_csv(cellfix("surveys", "export", survey["id"]).stdout_bytes)) == survey["readings"]
    cellfix("surveys", "delete", survey["id"], "--yes")
    cellfix("surveys", "show", survey["id"], code=5)


@on_one_database
def test_a_name_cannot_drive_the_terminal_from_a_question(cellfix, drive, site):
    (survey,) = json.loads(cellfix("upload", drive, "--site", site, "--name", "a\x9b2J\u202eb", "--json").stdout)
    assert "Delete a?2J?b, with" in cellfix("surveys", "delete", survey["id"], input="y\n").stderr


@on_one_database
def test_a_dry_run_takes_column_names_and_stores_nothing(cellfix, tmp_path, site):
    (tmp_path / "odd.csv").write_text("a,b,c,d\n51.5,7.4,12,-91\n")
    columns = [f"--column={pair}" for pair in ("lat=a", "lon=b", "pci=c", "rsrp=d")]
    assert "-91" in cellfix("upload", "odd.csv", "--site", site, "--dry-run", *columns).stdout
    assert site not in cellfix("sites").stdout
    cellfix("upload", "odd.csv", "--column", "lat", code=2)


@on_one_database
def test_a_failed_job_says_why(cellfix, tmp_path, site):
    (tmp_path / "one.csv").write_text("lat,lon,pci,rsrp\n51.5,7.4,12,-91\n")
    cellfix("upload", "one.csv", "--site", site)
    done = cellfix("train", "--site", site, "--json", code=1)
    assert json.loads(done.stdout)["error"] in done.stderr
    assert "failed" in cellfix("jobs", "--site", site).stdout
    cellfix("evaluate", "one.csv", "--site", site, code=5)
    cellfix("sites", "delete", site, "--yes")
    cellfix("map", "coverage", "--site", site, code=5)


@on_one_database
def test_a_log_without_gps_is_located_alike_in_every_format(cellfix, trained, drive, tmp_path):
    tagged = list(csv.DictReader(io.StringIO(cellfix("locate", drive).stdout)))
    names = pl.when(pl.col("track") == 0).then(pl.lit("=1+1")).otherwise(pl.lit("<b>"))
    pl.read_csv(drive).drop("lat", "lon").with_columns(track=names).write_csv(drive)
    for name in ("out.csv", "out.GeoJSON", "out.gpx"):
        assert "Located 80 of 80" in cellfix("locate", drive, "-o", name).stderr

    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))
    points = ElementTree.parse(tmp_path / "out.gpx").findall(".//{*}trkpt")
    features = json.loads((tmp_path / "out.GeoJSON").read_text())["features"]
    for table in (tagged, rows, [point.attrib for point in points]):
        assert [[float(row["lon"]), float(row["lat"])] for row in table] == [
            f["geometry"]["coordinates"] for f in features
        ]
    assert (rows[0]["track_name"], rows[0]["error_m"], float(tagged[0]["error_m"]) > 0) == ("'=1+1", "", True)

    cellfix("locate", drive, "-o", drive, code=2)
    drive.write_text("earfcn,pci,rsrp\n9999,503,-90\n")
    cellfix("locate", drive, "--site", "trained", "-o", "none.csv", code=5)
    assert not (tmp_path / "none.csv").exists()


@on_one_database
def test_reports_and_maps_of_a_model(cellfix, trained, drive):
    report = json.loads(cellfix("models", "show", trained["model_id"], "--json").stdout)["report"]
    median = f"{report['errors']['fine']['median_m']:.1f} m"
    assert median in cellfix("models", "--site", "trained").stdout
    assert median in cellfix("jobs", "watch", trained["id"]).stdout
    assert "Measured on 80 windows" in cellfix("evaluate", drive, "--site", "trained").stdout
    drive.write_text("lat,lon,earfcn,pci,rsrp\n51.5,7.4,9999,503,-90\n")
    assert "Every window was refused" in cellfix("evaluate", drive, "--site", "trained", code=5).stderr
    assert len(json.loads(cellfix("map", "error", "--site", "trained").stdout)["features"]) == report["data"]["squares"]


@on_one_database
def test_keys_and_the_exit_codes_of_refusals(cellfix, site):
    secret = cellfix("keys", "create", "--scope", "survey", "--site", site, "--name", site).stdout.strip()
    (key,) = [key for key in json.loads(cellfix("keys", "--json").stdout) if key["name"] == site]
    cellfix("surveys", "--key", secret)
    cellfix("keys", "--key", secret, code=4)
    cellfix("keys", "revoke", key["id"])
    cellfix("surveys", "--key", secret, code=4)
    assert "cellfix serve" in cellfix("sites", "--url", f"127.0.0.1:{free_port()}", code=3).stderr
    assert "/#sign-in=" in cellfix("open").stdout
