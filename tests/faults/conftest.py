import pytest

from tests.faults.cluster import Cluster


@pytest.fixture(scope="session")
def model(survey):
    """A model's bytes and description, for tests that need one but no worker."""
    from app.catalogue.store import describe_model
    from models.options import Options
    from models.pipeline import train
    from tests.training.watching import QUICK

    content = train(survey, "standard", Options(**QUICK))
    return content, describe_model(content)


@pytest.fixture(scope="session")
def postgres_cluster(tmp_path_factory, postgres):
    with Cluster(tmp_path_factory.mktemp("postgres"), postgres.new_database()) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def sqlite_cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("sqlite"), None) as cluster:
        yield cluster


@pytest.fixture
def on_postgres(postgres_cluster):
    yield postgres_cluster
    postgres_cluster.empty()


@pytest.fixture
def on_sqlite(sqlite_cluster):
    yield sqlite_cluster
    sqlite_cluster.empty()


@pytest.fixture(params=["on_sqlite", "on_postgres"])
def cluster(request):
    return request.getfixturevalue(request.param)
