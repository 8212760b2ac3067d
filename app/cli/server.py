"""The commands that run the service."""

from typing import Annotated

import typer

Host = Annotated[str, typer.Option(help="The address to listen on. 0.0.0.0 opens it to other machines.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]
Tethered = Annotated[bool, typer.Option(hidden=True)]
LOOPBACK = "127.0.0.1"


def serve(host: Host = LOOPBACK, port: Port = 8000, until_stdin_closes: Tethered = False) -> None:
    """Migrate the database, then run the API and one worker."""
    from app import launching

    if until_stdin_closes:
        launching.stop_when_stdin_closes()
    launching.serve(launching.read_settings(), host, port)


def api(
    host: Host = LOOPBACK,
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, help="API processes: one for each core to use.")] = 1,
) -> None:
    """Run the API alone."""
    from app import launching

    launching.run_api(launching.read_settings(), launching.bind(host, port), workers)


def worker(until_stdin_closes: Tethered = False) -> None:
    """Run a worker alone: it takes training jobs from the database."""
    from app import launching
    from app.training.worker import run_worker

    if until_stdin_closes:
        launching.stop_when_stdin_closes()
    run_worker(launching.read_settings())


def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    from app import launching

    launching.migrate(launching.read_settings())
