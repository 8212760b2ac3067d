"""Each format through POST /surveys, against the same readings as native CSV."""

import polars as pl

from benchmarks import logs
from benchmarks.bench import Bench
from benchmarks.tables import show
from benchmarks.usage import timed


def run(bench: Bench) -> None:
    rows, size = pl.read_csv(logs.survey_csv(bench.readings)), bench.readings // 10
    groups = (
        ("With neighbours", rows.head(size), logs.WITH_NEIGHBOURS),
        ("Serving cells only", rows.filter(logs.SERVING).head(size), logs.SERVING_ONLY),
    )
    database = bench.databases[0]  # Past the reader, every format is stored by the same code.
    with bench.empty(database) as (deployment, pids):
        api = deployment.start("api")
        for title, readings, writers in groups:
            results = []
            for label, write in {"native-csv": logs.native_csv, **writers}.items():
                content = write(readings)
                # Starts the child process, so that the time is the format's own.
                api.client.post("/surveys?dry_run=true", content=logs.native_csv(rows.head(10))).raise_for_status()
                with timed(api.pid, *pids) as usage:
                    survey = api.client.post("/surveys?site=s", content=content).raise_for_status().json()
                api.client.delete("/sites/s").raise_for_status()
                if survey["format"] != label.split()[0]:
                    raise SystemExit(f"{label} was read as {survey['format']}.")
                results.append((label, len(content) / 1e6, survey["readings"], usage.cpu_s))
            native_s = results[0][3] / results[0][2]
            table = [
                {"Format": label, "MB": mb, "Readings": count, "CPU, s": cpu_s}
                | {"A reading, over native CSV": cpu_s / count / native_s}
                for label, mb, count, cpu_s in results
            ]
            show(f"{title}, simulated, on {database}.", table)
