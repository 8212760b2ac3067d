"""What the parts share: the options of a run, and the deployments that they measure."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from models.options import Effort
from tests.postgres import Postgres
from tests.processes import Deployment

# The tests' deployments refresh more often than the default.
DEFAULTS = {"refresh_interval_s": 1}


@dataclass(frozen=True)
class Bench:
    """The options are explained in `__main__`."""

    scratch: Path
    folder: Path
    datasets: Path | None = None
    surveys: Sequence[str] = ("dortmund-suburban", "jiading")
    databases: Sequence[str] = ("sqlite", "postgresql")
    scales: Sequence[int] = (1, 10, 100)
    effort: Effort = "normal"
    readings: int = 1_000_000
    rounds: int = 3
    load_s: int = 5
    soak_s: int = 600

    @contextmanager
    def kept(self) -> Iterator[Deployment]:
        """The deployment that holds the trained sites. It is on SQLite: /locate never asks the database."""
        with Deployment(self.folder, **DEFAULTS) as deployment:
            yield deployment.migrate()

    @contextmanager
    def empty(self, database: str) -> Iterator[tuple[Deployment, list[int]]]:
        """A deployment on a new database, and the ids of the processes that work for that database."""
        with ExitStack() as stack:
            url, pids = None, []
            if database == "postgresql":
                postgres = stack.enter_context(Postgres())
                url, pids = postgres.new_database(), [int((postgres.data / "postmaster.pid").read_text().split()[0])]
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=self.scratch)))
            yield stack.enter_context(Deployment(folder, url, **DEFAULTS)).migrate(), pids
