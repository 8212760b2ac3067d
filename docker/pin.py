"""Pins the images' libraries to the versions installed here. Run it on Linux, in the environment that was tested."""

import tomllib
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

FOLDER = Path(__file__).parent
WORKER_ONLY = {"matplotlib", "onnxscript", "torch", "torchvision"}


def closure(requirements: Iterable[Requirement]) -> set[str]:
    """The names of these distributions and of all that they need."""
    seen: set[tuple[str, str]] = set()
    ahead = list(requirements)
    while ahead:
        wanted = ahead.pop()
        for extra in {"", *wanted.extras}:
            if (key := (canonicalize_name(wanted.name), extra)) not in seen:
                seen.add(key)
                needs = map(Requirement, metadata.requires(wanted.name) or ())
                ahead += [need for need in needs if not need.marker or need.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen}


def write(file_name: str, names: set[str]) -> None:
    pins = [f"{name}=={metadata.version(name)}\n" for name in sorted(names)]
    (FOLDER / file_name).write_text("".join(["# Written by `python docker/pin.py`.\n", *pins]))


if __name__ == "__main__":
    project = tomllib.loads((FOLDER.parent / "pyproject.toml").read_text())["project"]
    direct = [Requirement(line) for line in project["dependencies"]]
    common = closure(requirement for requirement in direct if requirement.name not in WORKER_ONLY)
    write("requirements.txt", common)
    write("requirements-worker.txt", closure(direct) - common)
