"""Models that change, break or outnumber the memory, under load."""

from dataclasses import replace

import psutil

from models.simulator import locate_body, simulate
from tests.faults.cluster import Traffic
from tests.processes import wait_until
from tests.training.watching import Watched, logged, upload


def test_activation_drops_no_request_and_reaches_every_process(on_postgres, site, survey, model):
    cluster, query = on_postgres, locate_body(survey, 50, site=site)
    old, new = cluster.add_model(site, model), cluster.add_model(site, model, active=False)
    other_host = cluster.start("api", "--workers", "2")
    with Traffic(cluster.api, query) as here, Traffic(other_host, query) as there:
        for model_id in (new, old):
            cluster.client.post(f"/models/{model_id}/activate").raise_for_status()
            assert cluster.client.post("/locate", json=query).json()["model_id"] == model_id
            wait_until(lambda model_id=model_id: there.more(40).keys() == {model_id}, timeout_s=30)
    assert set(here.answers) == set(there.answers) == {old, new}
    other_host.stop()


def test_once_a_job_reads_succeeded_every_process_answers(on_postgres, site, survey, model):
    cluster, query = on_postgres, locate_body(survey, 50)
    busy_site = f"{site}-busy"
    serving = cluster.add_model(busy_site, model)
    # It never looks at the database unprompted.
    unaware = cluster.start("api", refresh_interval_s=3600)
    assert unaware.client.post("/locate", json=query | {"site": site}).status_code == 404
    cluster.have_workers(1)
    upload(cluster.client, site, survey)
    with Traffic(cluster.api, query | {"site": busy_site}) as traffic:
        done = Watched(cluster.client, site).ended("succeeded")
    assert unaware.client.post("/locate", json=query | {"site": site}).json()["model_id"] == done["model_id"]
    assert set(traffic.answers) == {serving}
    unaware.stop()


def test_a_clearly_worse_model_is_stored_but_not_activated(on_postgres, site, survey, model):
    client, good = on_postgres.client, on_postgres.add_model(site, model)
    on_postgres.have_workers(1)
    upload(client, site, simulate(scale=0.05, tracks=1, scans=100, track_seed=1))
    # A logger with a broken fix, whose older tracks lie 400 m from where they were recorded.
    broken = simulate(scale=0.05, tracks=6, scans=100, track_seed=2)
    upload(client, site, replace(broken, lat=broken.lat + 0.0036, time_s=broken.time_s - 10**7))
    worse = Watched(client, site).ended("succeeded")

    assert not worse["activated"]
    assert worse["not_activated_reason"]
    query = locate_body(survey, 50, site=site)
    assert client.post("/locate", json=query).json()["model_id"] == good
    client.post(f"/models/{worse['model_id']}/activate").raise_for_status()
    assert client.post("/locate", json=query).json()["model_id"] == worse["model_id"]


def test_a_corrupt_model_is_refused_while_the_old_one_serves(cluster, site, survey, model):
    content, description = model
    middle = len(content) // 2
    flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :], description
    good = cluster.add_model(site, model)
    with Traffic(cluster.api, locate_body(survey, 50, site=site)) as traffic:
        refusal = cluster.client.post(f"/models/{cluster.add_model(site, flipped, active=False)}/activate")
        assert refusal.status_code == 409
        assert "checksum" in refusal.json()["detail"]
        assert cluster.client.get(f"/sites/{site}").json()["active_model_id"] == good

        bad = cluster.add_model(site, flipped)  # As if it went bad after another process activated it.
        wait_until(lambda: f"Model {bad} fails its checksum" in cluster.api.log())
        traffic.more()
    assert set(traffic.answers) == {good}


def test_memory_for_models_is_bounded(on_postgres, site, survey, model):
    cluster, size_mb = on_postgres, model[1]["memory_bytes"] / 1e6
    models = {f"{site}-{n}": cluster.add_model(f"{site}-{n}", model) for n in range(60)}
    api = cluster.start("api", model_cache_mb=3.5 * size_mb)
    memory_mb = []
    for name, model_id in models.items():
        assert api.client.post("/locate", json=locate_body(survey, 50, site=name)).json()["model_id"] == model_id
        memory_mb.append(psutil.Process(api.pid).memory_info().rss / 1e6)
    assert memory_mb[-1] - memory_mb[9] < 50 * size_mb / 3

    first, *_, last = models
    for name, loads in ((last, 0), (first, 1)):  # The latest are held; the first was dropped.
        before = len(logged(api, "model loaded"))
        api.client.post("/locate", json=locate_body(survey, 50, site=name)).raise_for_status()
        assert len(logged(api, "model loaded")) - before == loads
    api.stop()
