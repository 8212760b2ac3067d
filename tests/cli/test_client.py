import subprocess
import sys

import pytest

from cellfix import Client, ProblemError, shapes
from models.simulator import csv_bytes, locate_body

pytestmark = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)


@pytest.fixture
def cellfix(server):
    with Client(server.url, server.key) as client:
        yield client


def test_the_types_name_exactly_the_fields_that_the_service_sends(cellfix, trained, survey, site):
    scans = locate_body(survey, 50)["scans"]
    track = cellfix.locate_track(csv_bytes(survey), "trained")
    replies = {
        shapes.Upload: cellfix.upload(csv_bytes(survey), site),
        shapes.DryRun: cellfix.dry_run(csv_bytes(survey), site),
        shapes.Survey: cellfix.surveys(site)[0],
        shapes.Site: cellfix.site("trained"),
        shapes.Job: cellfix.job(trained["id"]),
        shapes.Model: cellfix.model(trained["model_id"]),
        shapes.Answer: cellfix.locate(scans, site="trained"),
        shapes.Problem: cellfix.locate_batch([scans], site=site)[0],
        shapes.LocatedTrack: track,
        shapes.LocatedScan: track["features"][0]["properties"],
        shapes.NewKey: cellfix.create_key("locate"),
    }
    for shape, reply in replies.items():
        assert set(reply) == set(shape.__annotations__), shape
    assert cellfix.locate_image(scans, site="trained").startswith(b"\x89PNG")


def test_a_name_stays_one_part_of_a_path(cellfix, survey):
    name = "Køge #2 a?b=c%2F.."
    cellfix.upload(csv_bytes(survey), name)
    assert cellfix.site(name)["name"] == name
    with pytest.raises(ProblemError) as refusal:
        cellfix.delete_survey(f"../sites/{name}")
    assert refusal.value.status == 404
    cellfix.delete_site(name)


def test_the_client_works_beside_a_users_own_app_and_models(server, tmp_path):
    for name in ("app.py", "models.py"):
        (tmp_path / name).write_text("raise SystemExit('imported')")
    script = f"from cellfix import Client; print(Client({server.url!r}).is_ready())"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "True\n"
