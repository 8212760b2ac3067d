"""Run a study into a folder. Each finished run is kept there, so that a study resumes and studies share runs."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import polars as pl

from models.experiments.figures import stability_figure, study_figure
from models.experiments.runs import Run, expected_cost, perform
from models.experiments.stability import measure_stability, summary
from models.experiments.studies import STUDIES, Study, StudyName
from models.options import Options
from models.paper.settings import Settings
from models.progress import Progress, span, unwatched
from models.scans import Tracks
from models.survey import Survey, require_trainable

MEASURES = ("square_accuracy", "median_m", "mean_m", "p90_m", "refused_share", "cpu_s")


@dataclass(frozen=True)
class Experiment:
    tracks: Tracks
    folder: Path
    options: Options = field(default_factory=Options)  # The repeats' seeds count up from its seed.
    as_published: bool = False
    repeats: int = 3
    most_windows: int = 10_000


def run_study(
    experiment: Experiment, name: StudyName, values: Sequence[Any] = (), progress: Progress = unwatched
) -> pl.DataFrame:
    """Write the study's table, its runs and its figure, and give the table. `values` replace the study's own.

    Raises UntrainableError when the tracks are too few for it.
    """
    folder = experiment.folder
    folder.mkdir(parents=True, exist_ok=True)
    if name == "stability":
        require_trainable(experiment.tracks, experiment.options.square_m)
        stability = measure_stability(Survey.of(experiment.tracks, experiment.options.square_m))
        table, runs, figure = summary(stability), stability.deviations, stability_figure(stability)
    else:
        study = STUDIES[name]._replace(values=tuple(dict.fromkeys(values)) or STUDIES[name].values)
        runs = _run_all(experiment, study, progress)
        table = _over_repeats(runs, experiment.as_published)
        figure = study_figure(study, table, _caption(experiment))
    stem = file_stem(name, experiment.as_published)
    table.write_csv(folder / f"{stem}.csv")
    runs.write_csv(folder / f"{stem}-runs.csv")
    figure.savefig(folder / f"{stem}.png", dpi=150)
    return table


def file_stem(name: StudyName, as_published: bool) -> str:
    return f"{name}-as-published" if as_published and name != "stability" else name


def _run_all(experiment: Experiment, study: Study, progress: Progress) -> pl.DataFrame:
    others = [{"fingerprint": fingerprint} for fingerprint in study.fingerprints] or [{}]
    cases = [{study.varied: value, **other} for value in study.values for other in others]
    seeds = range(experiment.options.seed, experiment.options.seed + experiment.repeats)
    plan = [(case, _run_of(experiment, case, seed)) for seed in seeds for case in cases]
    digest = _digest(experiment.tracks)
    paths = [_kept_at(experiment.folder, digest, run) for _, run in plan]

    # Progress counts only what is left to do, so that the time left can be told from it.
    ahead = [(run, path) for (_, run), path in zip(plan, paths, strict=True) if not path.exists()]
    ends = [0.0, *accumulate(expected_cost(run) for run, _ in ahead)]
    for done, (run, path) in enumerate(ahead):
        share = span(progress, ends[done] / ends[-1], ends[done + 1] / ends[-1])
        results = perform(run, experiment.tracks, share)
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".part").write_text(json.dumps(results))
        path.with_suffix(".part").replace(path)
        share(1, None)

    protocol = "as published (optimistic)" if experiment.as_published else "held out"
    rows = [
        {**case, "protocol": protocol, "seed": run.options.seed, **result}
        for (case, run), path in zip(plan, paths, strict=True)
        for result in json.loads(path.read_text())
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def _run_of(experiment: Experiment, case: dict[str, Any], seed: int) -> Run:
    chosen = {name: value for name, value in case.items() if name != "method"}
    options = replace(experiment.options, seed=seed, **chosen)
    return Run(case.get("method", "paper"), options, experiment.as_published, experiment.most_windows)


def _digest(tracks: Tracks) -> str:
    return hashlib.sha256(b"".join(getattr(tracks, part.name).tobytes() for part in fields(tracks))).hexdigest()


def _kept_at(folder: Path, digest: str, run: Run) -> Path:
    """Named by all that decides the result, so that another survey or setting never finds it."""
    options = run.options
    settings = options.effort if run.method == "standard" else Settings.of(options)
    key = [digest, run.method, run.as_published, run.most_windows, float(options.square_m), options.seed, settings]
    return folder / "runs" / f"{run.method}-{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:20]}.json"


def _over_repeats(runs: pl.DataFrame, as_published: bool) -> pl.DataFrame:
    """The best run of each case, as the paper reports it; or else the mean, with the deviation between runs."""
    case = [*runs.columns[: runs.columns.index("protocol")], "localizer", "protocol"]
    spreads = pl.col("square_accuracy", "mean_m").std().round(3).name.suffix("_sd")
    measures = pl.col(MEASURES).cast(pl.Float64)
    chosen = measures.get(pl.col("square_accuracy").arg_max()) if as_published else measures.mean().round(3)
    return runs.group_by(case, maintain_order=True).agg(chosen, spreads, pl.col("test_windows").first(), runs=pl.len())


def _caption(experiment: Experiment) -> str:
    settings = Settings.of(experiment.options)
    protocol = "As published (optimistic), best" if experiment.as_published else "Held-out scans, mean"
    return f"{protocol} of {experiment.repeats}; image_size {settings.image_size}, epochs {settings.epochs}"
