"""What can be checked of the containers with no Docker engine."""

import tomllib
from pathlib import Path

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from app.settings import Settings

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_only_the_api_is_published_and_no_secret_has_a_default():
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["api"]
    variables = [variable for service in SERVICES.values() for variable in service["environment"].items()]
    secrets = [value for name, value in variables if name.endswith(("PASSWORD", "_KEY"))]
    assert len(secrets) == 5
    assert all(value.startswith(("${POSTGRES_PASSWORD:?", "${CELLFIX_ADMIN_KEY:?")) for value in secrets)


def test_every_setting_reaches_the_containers():
    passed = {name for name in SERVICES["api"]["environment"] if name.startswith("CELLFIX_")}
    assert passed == {f"CELLFIX_{name.upper()}" for name in Settings.model_fields if name != "data_dir"}


def test_the_images_pin_every_dependency():
    lines = [line for file in ROOT.glob("docker/requirements*.txt") for line in file.read_text().splitlines()[1:]]
    pins = dict(line.split("==") for line in lines)
    wanted = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    for requirement in wanted:
        pin = pins.get(canonicalize_name(requirement.name))
        assert pin is not None, f"{requirement} is not pinned: run python docker/pin.py"
        assert pin in requirement.specifier
