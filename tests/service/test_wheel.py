"""A built wheel, in an environment of its own, does the job that the examples in /docs lay out."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.processes import wait_until

ROOT = Path(__file__).parents[2]


def install_wheel(folder):
    """Returns the `cellfix` command. Its dependencies are borrowed from here, but not this checkout's own code."""
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    venv.create(folder / "venv", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "-q", "--no-deps", "--no-index", *folder.glob("*.whl")], check=True)
    (packages,) = folder.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    for compiled in ROOT.glob("models/**/__pycache__/*.nb[ic]"):  # Spares numba a minute or two.
        (packages / compiled.parent.relative_to(ROOT)).mkdir(exist_ok=True)
        shutil.copy(compiled, packages / compiled.relative_to(ROOT))
    return folder / "venv/bin/cellfix"


def test_the_wheel_serves_the_examples_from_a_folder_with_its_own_modules(local, tmp_path_factory):
    local.command = [install_wheel(tmp_path_factory.mktemp("wheel"))]
    for own in ("app.py", "app/__init__.py", "models/__init__.py", "migrations/env.py", "cellfix.py"):
        (local.folder / own).parent.mkdir(exist_ok=True)
        (local.folder / own).write_text("raise SystemExit('the folder was imported from')")
    client = local.start("serve").client
    document = client.get("/openapi.json").json()

    def post_example(path):
        bodies = document["paths"][path]["post"]["requestBody"]["content"]
        if "text/csv" in bodies:
            return client.post(path, content=bodies["text/csv"]["example"]).raise_for_status()
        shape = bodies["application/json"]["schema"]["$ref"].rpartition("/")[2]
        return client.post(path, json=document["components"]["schemas"][shape]["examples"][0]).raise_for_status()

    post_example("/surveys")
    job = f"/train/{post_example('/train').json()['id']}"
    wait_until(lambda: client.get(job).json()["finished_at"], timeout_s=600, interval_s=1)
    assert client.get(job).json()["state"] == "succeeded", client.get(job).text
    assert post_example("/locate").json()["position"] == pytest.approx({"lat": 51.492, "lon": 7.4122}, abs=0.0005)
    assert "position" in post_example("/locate/batch").json()["results"][0]
    assert post_example("/locate/image").content.startswith(b"\x89PNG")
    assert post_example("/keys").json()["key"]

    for page in ("/docs", "/"):
        assets = re.findall(r'<(?:script|link)\b[^>]*\b(?:src|href)="(?!data:)([^"]+)"', client.get(page).text)
        assert assets
        for asset in assets:
            assert "//" not in asset
            assert client.get(asset).status_code == 200
