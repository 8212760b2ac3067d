import pytest

from app.formats.reading import read_survey


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads text or bytes as an uploaded file."""
    path = tmp_path_factory.mktemp("formats") / "upload"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_survey(path, **options)

    return read
