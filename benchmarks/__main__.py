"""`python -m benchmarks [PART...]` prints a Markdown table for each part."""

import argparse
import os
import pkgutil
import platform
import shutil
import tempfile
from pathlib import Path

from benchmarks.bench import Bench
from tests.postgres import find_bin

PARTS = ("locate", "start", "upload", "formats", "scale", "browsing", "soak")
ON_REQUEST = ("accuracy",)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", default=PARTS, help="the parts to run; with --datasets, also accuracy")
    add("--datasets", type=Path, metavar="FOLDER", help="real surveys: folders with train.csv.gz and test.csv.gz")
    add("--surveys", nargs="+", metavar="NAME", default=Bench.surveys, help="which folders of --datasets to use")
    add("--databases", nargs="+", choices=Bench.databases, default=Bench.databases, help="for the parts that store")
    add("--scales", nargs="+", type=int, metavar="N", default=Bench.scales, help="simulated sites, in campuses")
    add("--effort", choices=("quick", "normal", "thorough"), default=Bench.effort, help="of every training job")
    add("--readings", type=int, default=Bench.readings, help="in the large upload; each format gets a tenth")
    add("--rounds", type=int, default=Bench.rounds, help="of each measurement; the median counts")
    add("--load-s", type=int, default=Bench.load_s, help="the length of one run of wrk")
    add("--soak-s", type=int, default=Bench.soak_s, help="the length of the sustained load")
    add("--folder", type=Path, help="keep the trained sites here, and reuse those that it has")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {*PARTS, *ON_REQUEST}:
        parser.error(f"no such part: {', '.join(sorted(unknown))}. The parts are {', '.join(PARTS + ON_REQUEST)}.")
    if platform.system() != "Linux" or not shutil.which("wrk"):
        parser.error("the benchmarks need Linux and wrk (apt install wrk).")
    if "postgresql" in arguments.databases and not find_bin():
        parser.error("PostgreSQL is not installed. Install it, or give --databases sqlite.")
    for name in arguments.surveys if arguments.datasets else ():
        if not all((arguments.datasets / name / f"{part}.csv.gz").is_file() for part in ("train", "test")):
            parser.error(f"{arguments.datasets / name} needs train.csv.gz and test.csv.gz. Choose with --surveys.")
    return arguments


def main() -> None:
    options = vars(parse_arguments())
    parts, folder = options.pop("parts"), options.pop("folder")
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # Every figure is for one core, the baselines' too.
    with tempfile.TemporaryDirectory(prefix="cellfix-bench-") as scratch:
        bench = Bench(Path(scratch), Path(folder or scratch).absolute(), **options)
        bench.folder.mkdir(parents=True, exist_ok=True)
        for part in parts:
            print(f"## {part} ({os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f})\n", flush=True)
            pkgutil.resolve_name(f"benchmarks.{part}:run")(bench)


if __name__ == "__main__":
    main()
