"""Real `cellfix` processes, started as a user would start them."""

import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import cached_property

import httpx

from app.database import Database
from app.settings import Settings
from tests.postgres import free_port

CELLFIX = (sys.executable, "-P", "-m", "app.cli")


def wait_until(condition, timeout_s=60, interval_s=0.1):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout_s} s"
        time.sleep(interval_s)
    return value


def as_environment(settings):
    return {f"CELLFIX_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


class Process:
    """`cellfix api`, `serve` or `worker`. The first two have a `url`, and a `client` with the admin key."""

    def __init__(self, deployment, arguments, settings):
        self.key = deployment.key
        if arguments[0] != "worker":
            port = free_port()
            self.url = f"http://127.0.0.1:{port}"
            self.client = self.client_with(self.key)
            arguments = (*arguments, "--port", str(port))
        self._log = deployment.folder / f"{arguments[0]}-{secrets.token_hex(3)}.log"
        with self._log.open("w") as log:
            self.popen = subprocess.Popen(
                [*deployment.command, *arguments],
                env=deployment.env | as_environment(settings),
                cwd=deployment.folder,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        self.pid = self.popen.pid

    def client_with(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)

    def log(self):
        return self._log.read_text()

    def wait_ready(self, path="/readyz"):
        def ready():
            assert self.popen.poll() is None, self.log()
            with suppress(httpx.TransportError):
                return self.client.get(path).status_code == 200

        wait_until(ready)
        return self

    def stop(self, how=signal.SIGTERM):
        """Signals this process alone, and returns its exit code."""
        self.popen.send_signal(how)
        return self.popen.wait(40)

    def kill(self):
        """SIGKILL, to its process group."""
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.popen.wait()


class Deployment:
    """A database, a data folder and an admin key, shared by any number of processes. No URL means SQLite."""

    def __init__(self, folder, database_url=None, **settings):
        self.folder = folder
        self.key = secrets.token_urlsafe(24)
        self.command = CELLFIX
        self.database_url = database_url
        settings = {
            "data_dir": folder / "data",
            "database_url": database_url,
            "admin_key": self.key,
            "refresh_interval_s": 0.3,
        } | settings
        self.settings = Settings(_env_file=None, **settings)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("CELLFIX_")}
        self.env = inherited | as_environment(settings)
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.popen.terminate()
        for process in self.processes:
            with suppress(subprocess.TimeoutExpired):
                process.popen.wait(5)
            process.kill()
        self.database.engine.dispose()

    @cached_property
    def database(self):
        return Database(self.settings)

    def run(self, *arguments, **options):
        """A command that ends by itself."""
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, **options)

    def migrate(self):
        done = self.run("migrate")
        assert done.returncode == 0, done.stderr
        return self

    def start(self, *arguments, wait=True, **settings):
        """`start("api", "--workers", "2", model_cache_mb=1)`. Returns once an API is ready; for a worker, at once."""
        process = Process(self, arguments, settings)
        self.processes.append(process)
        return process.wait_ready() if wait and arguments[0] != "worker" else process
