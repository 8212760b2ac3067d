import sqlalchemy as sa

from app.tables import StoredModel
from models.simulator import csv_bytes, simulate


def answering(client, site, window, **fields):
    return client.post("/locate", json=window | {"site": site} | fields).json().get("model_id")


def test_a_model_has_its_report_and_a_list_its_figures(client, trained, survey):
    model = client.get(f"/models/{trained['model_id']}").json()
    (listed,) = client.get("/models", params={"site": "trained"}).json()["items"]
    site = client.get("/sites/trained").json()

    assert (model["active"], model["recipe"], model["report"]["data"]["scans"]) == (True, "standard", len(survey))
    assert model["report"]["errors"]["fine"]["cdf"]
    assert "cdf" not in listed["report"]["errors"]["fine"]
    assert listed["report"]["errors"]["fine"]["median_m"] == model["report"]["errors"]["fine"]["median_m"]
    assert (site["active_model_id"], site["coverage"]["squares"]) == (model["id"], model["report"]["data"]["squares"])


def test_activation_and_rollback_take_effect_at_once(client, plant, site, window):
    old, new = plant(site), plant(site, active=False)
    assert answering(client, site, window) == old
    assert answering(client, site, window, model_id=new) == new
    assert answering(client, "trained", window, model_id=new) is None

    for model_id in (new, old):
        assert client.post(f"/models/{model_id}/activate").json()["active"]
        assert answering(client, site, window) == model_id


def test_a_deleted_model_answers_no_more(client, plant, site, window):
    active, spare = plant(site), plant(site, active=False)
    assert answering(client, site, window, model_id=spare) == spare

    assert client.delete(f"/models/{spare}").status_code == 204
    assert answering(client, site, window, model_id=spare) is None
    assert client.delete(f"/models/{active}").status_code == 409
    assert answering(client, site, window) == active
    assert client.delete(f"/models/{active}", params={"force": True}).status_code == 204
    assert answering(client, site, window) is None


def test_a_deleted_site_takes_its_models_along(client, plant, site, window):
    model_id = plant(site)
    assert answering(client, site, window) == model_id

    client.delete(f"/sites/{site}")

    assert client.get(f"/models/{model_id}").status_code == 404
    assert answering(client, site, window) is answering(client, None, window, model_id=model_id) is None


def test_a_model_that_fails_its_checksum_is_refused(client, shared, plant, site, window):
    good, bad = plant(site), plant(site, active=False)
    with shared.database.write() as session:
        session.execute(sa.update(StoredModel).filter_by(id=bad).values(sha256="0" * 64))

    for reply in (client.post(f"/models/{bad}/activate"), client.post("/locate", json=window | {"model_id": bad})):
        assert (reply.status_code, reply.json()["type"]) == (409, "urn:cellfix:problem:corrupt-model")
    assert answering(client, site, window) == good


def test_evaluation_scores_a_file_and_stores_nothing(client, trained, survey):
    path = f"/models/{trained['model_id']}/evaluate"
    later = simulate(scale=0.05, tracks=1, scans=60, track_seed=1)

    fresh = client.post(path, files={"file": csv_bytes(later)}).raise_for_status().json()
    seen = client.post(path, content=csv_bytes(survey.select(survey.track == 0))).json()

    assert (fresh["scans"], fresh["warnings"]) == (60, [])
    assert 0 < fresh["errors"]["fine"]["median_m"] < 200
    assert "too low" in seen["warnings"][-1]
    assert client.get("/sites/trained").json()["surveys"] == 1
    assert client.post(path, content=b"no survey").status_code == 422
