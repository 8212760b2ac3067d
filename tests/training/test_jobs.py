import pytest
import sqlalchemy as sa

from app.tables import Artefact
from models.simulator import locate_body
from tests.training.watching import Watched, upload


def test_a_finished_job_tells_what_it_did(client, shared, trained, survey):
    assert (trained["progress"], trained["activated"], trained["attempt"]) == (1, True, 1)
    assert trained["error"] is trained["notice"] is trained["eta_s"] is trained["not_activated_reason"] is None
    assert trained["created_at"] < trained["started_at"] < trained["finished_at"]
    assert trained["history"]
    assert all(point.keys() >= {"stage", "localizer", "step", "loss"} for point in trained["history"])
    answer = client.post("/locate", json=locate_body(survey, 50, site="trained")).json()
    assert answer["model_id"] == trained["model_id"]
    with shared.database.read() as session:
        assert session.scalars(sa.select(Artefact.stage).filter_by(job_id=trained["id"])).all() == []


def test_a_finished_job_cannot_be_cancelled(client, trained):
    assert client.post(f"/train/{trained['id']}/cancel").status_code == 409
    assert client.get(f"/train/{trained['id']}").json() == trained


def test_a_job_says_when_every_scan_is_flagged(client, site):
    client.post("/surveys", params={"site": site}, content="lat,lon,pci,accuracy\n51.5,7.4,7,900\n51.6,7.4,7,900\n")
    assert "All 2 of the site's scans are flagged" in Watched(client, site).ended("failed")["error"]


def test_a_job_fails_with_a_plain_reason(client, site, survey):
    first = upload(client, site, survey.select([0, 1]))
    too_little = Watched(client, site).ended("failed")
    assert "scans" in too_little["error"]
    assert "Error" not in too_little["error"]
    assert too_little["model_id"] is None

    client.delete(f"/surveys/{first['id']}").raise_for_status()
    emptied = Watched(client, site).ended("failed")
    assert "Upload a survey" in emptied["error"]

    page = client.get("/train", params={"site": site, "state": "failed", "limit": 1}).json()
    rest = client.get("/train", params={"site": site, "cursor": page["next"]}).json()
    assert [job["id"] for job in page["items"] + rest["items"]] == [emptied["id"], too_little["id"]]
    assert client.get("/train", params={"site": site, "state": "queued"}).json()["items"] == []


@pytest.mark.parametrize(
    ("order", "status", "named"),
    [
        ({"site": "nowhere"}, 404, "nowhere"),
        ({"recipe": "secret"}, 422, "recipe"),
        ({"options": {"epochs": 10**6}}, 422, "epochs"),
        ({"options": {"square_m": 0}}, 422, "square_m"),
        ({"options": {"epoch": 1}}, 422, "epoch"),
        ({"epochs": 1}, 422, "epochs"),
    ],
)
def test_a_bad_order_is_refused_at_once(client, order, status, named):
    reply = client.post("/train", json=order)
    assert reply.status_code == status
    assert named in reply.json()["detail"]
