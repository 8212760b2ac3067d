import pytest

from app.catalogue.store import activate, describe_model, read_content, store_model
from app.sites.store import lock_or_create_site
from models.simulator import locate_body
from tests.processes import Deployment


@pytest.fixture(scope="session")
def plant(shared, trained):
    """A function that puts a copy of the trained model into a site, and returns the copy's id."""
    with shared.database.read() as session:
        content = read_content(session, trained["model_id"])
    description = describe_model(content)

    def put(site, active=True):
        with shared.database.write() as session:
            lock_or_create_site(session, site)
            model_id = store_model(session, site, content, description)
            if active:
                activate(session, site, model_id)
        return model_id

    return put


@pytest.fixture
def window(survey):
    return locate_body(survey, 250)


@pytest.fixture
def key_client(server):
    """A function that makes a key, and returns a client that sends it."""

    def make(scope, **fields):
        return server.client_with(server.client.post("/keys", json={"scope": scope, **fields}).json()["key"])

    return make


@pytest.fixture
def local(tmp_path):
    """An empty SQLite deployment, for what does not depend on the database."""
    with Deployment(tmp_path) as deployment:
        yield deployment
