"""Starting the service's processes, and stopping them in good order."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn
from pydantic import ValidationError
from uvicorn.supervisors import Multiprocess

from app.keys.admin_key import ensure_admin_key
from app.monitoring.logs import configure_logging, log
from app.settings import Settings
from app.web.sign_in import sign_in_link

CELLFIX = (sys.executable, "-P", "-m", "app.cli")
GRACE_S = 25  # For requests under way to finish in.
RESTART_DELAY_S = 2


def read_settings() -> Settings:
    configure_logging()
    try:
        return Settings()
    except ValidationError as error:
        faults = (
            f"CELLFIX_{str(fault['loc'][0]).upper()}: {fault['msg'].removeprefix('Value error, ')}."
            for fault in error.errors()
        )
        raise SystemExit("\n".join(faults)) from None


def migrate(settings: Settings) -> None:
    from alembic.util import CommandError
    from sqlalchemy.exc import DBAPIError

    from app.migrating import migrate_tables
    from app.training.queue import migrate_queue

    try:
        migrate_tables(settings)
    except DBAPIError as error:
        raise SystemExit(f"Cannot migrate the database: {error.orig}") from None
    except CommandError as error:
        raise SystemExit(f"The database may belong to a later release of Cellfix: {error}") from None
    migrate_queue(settings)
    configure_logging()


def bind(host: str, port: int) -> socket.socket:
    """Finds a taken port before anything starts. Connections are refused until the API can answer them."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        raise SystemExit(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    return listener


def run_api(settings: Settings, listener: socket.socket, processes: int) -> None:
    ensure_admin_key(settings)
    with _api_config(processes) as config:
        _run(config, listener)


@contextmanager
def _api_config(processes: int) -> Iterator[uvicorn.Config]:
    config = uvicorn.Config(
        "app.api:create_app",
        factory=True,
        workers=processes,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=75,  # Longer than load balancers keep a connection, so that they close it first.
        timeout_graceful_shutdown=GRACE_S,
        timeout_worker_healthcheck=60,
    )
    with tempfile.TemporaryDirectory(prefix="cellfix-metrics-") as folder, suppress(KeyboardInterrupt):
        os.environ.update(PROMETHEUS_MULTIPROC_DIR=folder, PYTHONSAFEPATH="1")
        # Uvicorn raises the signal again once it has stopped. Unwind then, as on Ctrl-C.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        yield config


def _run(config: uvicorn.Config, listener: socket.socket) -> None:
    """Serves until SIGTERM or SIGINT, then lets the requests under way finish."""
    log.info("listening", extra={"address": listener.getsockname()[:2], "processes": config.workers})
    if config.workers == 1:
        uvicorn.Server(config).run([listener])
    else:
        Multiprocess(config, sockets=[listener]).run()


def serve(settings: Settings, host: str, port: int) -> None:
    listener = bind(host, port)
    with _api_config(1) as config:
        with _migrating():
            config.load()
        ensure_admin_key(settings)
        _greet(settings, f"http://{f'[{host}]' if ':' in host else host.replace('0.0.0.0', '127.0.0.1')}:{port}")
        with _kept_running([*CELLFIX, "worker", "--until-stdin-closes"]):
            _run(config, listener)


@contextmanager
def _migrating() -> Iterator[None]:
    """In another process, or the API would hold the migration tools in memory for good."""
    migration = subprocess.Popen([*CELLFIX, "migrate"])
    try:
        yield
        if code := migration.wait():
            raise SystemExit(code if code > 0 else f"The migration was ended by {signal.Signals(-code).name}.")
    finally:
        migration.kill()
        migration.wait()


def _greet(settings: Settings, url: str) -> None:
    key_place = "CELLFIX_ADMIN_KEY" if settings.admin_key else settings.admin_key_file
    print(f"Cellfix is at {url}, with its API's docs at {url}/docs\nThe admin key is in {key_place}")
    print(f"This link signs you in to the map, once: {sign_in_link(settings, url)}", flush=True)


def stop_when_stdin_closes() -> None:
    """So that this process does not outlive the command that started it, even if that is killed."""

    def watch() -> None:
        while os.read(0, 1):
            pass
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _kept_running(command: list[str]) -> Iterator[None]:
    stopping = threading.Event()
    lifeline, held = os.pipe()

    def keep() -> None:
        while not stopping.is_set():
            code = subprocess.call(command, stdin=lifeline)
            if not stopping.wait(RESTART_DELAY_S):
                log.error("the worker stopped; starting another", extra={"exit_code": code})

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        os.close(held)
        keeper.join(GRACE_S)
