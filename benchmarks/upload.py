"""A large survey through POST /surveys, against polars and the bare driver."""

from benchmarks import bare
from benchmarks.bench import Bench
from benchmarks.logs import survey_csv
from benchmarks.tables import show
from benchmarks.usage import Peak, Usage, timed_to_rest


def run(bench: Bench) -> None:
    csv, rows = survey_csv(bench.readings), []
    for database in bench.databases:
        owns, baselines = [], []
        with bench.empty(database) as (deployment, pids):
            api = deployment.start("api")
            with Peak(api.pid) as peak:
                for turn in range(bench.rounds):
                    with timed_to_rest(api.pid, *pids) as usage:
                        api.client.post(f"/surveys?site=s{turn}", content=csv, timeout=None).raise_for_status()
                    owns.append(usage)
                    baselines.append(bare.load(deployment, pids, csv))
        own, baseline = Usage.median(owns), Usage.median(baselines)
        rows.append(
            {"Database": database, "CPU, s": own.cpu_s, "Bare": baseline.cpu_s, "Ratio": own.cpu_s / baseline.cpu_s}
            | {"Wall, s": own.wall_s, "Bare, wall": baseline.wall_s, "By the clock": own.wall_s / baseline.wall_s}
            | {"The first, which waits for its child": owns[0].wall_s / baseline.wall_s, "API and child, MB": peak.mb}
        )
    show(f"{bench.readings:,} simulated readings as {len(csv) / 1e6:.0f} MB of native CSV.", rows)
