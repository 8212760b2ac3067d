"""Whether the report, the radius and the refusals can be trusted, on tracks recorded after the survey."""

from collections.abc import Callable
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from benchmarks.bench import Bench
from benchmarks.sites import read_tracks
from benchmarks.tables import show
from models.evaluation import CONFIDENCES, Trial, spread_over, try_model
from models.grid import distance_m
from models.model import Model
from models.options import Options
from models.pipeline import fit_model, train
from models.scans import Tracks
from models.survey import Survey

WINDOWS = 600
OTHER_CITY_M = 50_000
REGION_SHARE = 0.2  # Of the survey's scans: those furthest east.
OUTSIDE_M = (30, 150, np.inf)  # Bands of distance from what is left of the survey.
AT_90 = CONFIDENCES.index(0.9)


def run(bench: Bench) -> None:
    if not bench.datasets:
        raise SystemExit("Accuracy is judged on real surveys: give --datasets.")
    folders = sorted(path.parent for path in bench.datasets.glob("*/test.csv.gz"))
    surveys, later = ({one.name: read_tracks(one / f"{part}.csv.gz") for one in folders} for part in ("train", "test"))
    options = Options(effort=bench.effort)
    models, holed = {}, {}
    for name, tracks in surveys.items():
        path = bench.folder / f"{name}-{bench.effort}.model"
        models[name] = _kept(path, partial(train, tracks, "standard", options))
        rest = Survey.of(tracks.select(tracks.lon < np.quantile(tracks.lon, 1 - REGION_SHARE)), options.square_m)
        model = _kept(path.with_suffix(".holed"), partial(fit_model, rest, "standard", options))
        trial = _try(model, later[name])
        holed[name] = trial, KDTree(rest.xy).query(trial.truth)[0]

    trials = {name: _try(model, later[name]) for name, model in models.items()}
    show("Errors in metres.", [_errors(name, models[name], trial) for name, trial in trials.items()])
    show("The share of answers inside the radius.", [_coverage(name, trial) for name, trial in trials.items()])
    foreign = [
        _try(models[one], later[other])
        for one, other in permutations(models, 2)
        if distance_m(later[one].lat[0], later[one].lon[0], later[other].lat[0], later[other].lon[0]) > OTHER_CITY_M
    ]
    pools = {"The site's own": list(trials.values()), "Another city's": foreign}
    show("Refusals, pooled.", [_refusals(name, pool) for name, pool in pools.items() if pool])
    show(f"With the eastern {REGION_SHARE:.0%} of each survey left out, pooled.", _outside(list(holed.values())))


def _kept(path: Path, make: Callable[[], bytes]) -> Model:
    if not path.exists():
        path.write_bytes(make())
    return Model.load(path.read_bytes())


def _try(model: Model, tracks: Tracks) -> Trial:
    return try_model(model, tracks, spread_over(tracks, WINDOWS))


def _errors(name: str, model: Model, trial: Trial) -> dict[str, Any]:
    coarse_m, fine_m = trial.errors_m("coarse"), trial.errors_m("fine")
    medians = {"Median": np.nanmedian(fine_m), "The report's median": model.report["errors"]["fine"]["median_m"]}
    return {"Survey": name, "Coarse, mean": np.nanmean(coarse_m), "Fine, mean": np.nanmean(fine_m)} | medians


def _coverage(name: str, trial: Trial) -> dict[str, Any]:
    error_m = trial.errors_m("fine")
    held = (error_m[:, None] <= trial.radii_m)[~np.isnan(error_m)].mean(axis=0)
    return {"Survey": name} | dict(zip(map(str, CONFIDENCES), held, strict=True))


def _refusals(name: str, trials: list[Trial]) -> dict[str, Any]:
    refused = np.isnan(np.concatenate([trial.errors_m("fine") for trial in trials]))
    return {"Windows": name, "Count": len(refused), "Refused": f"{refused.mean():.2%}"}


def _outside(holed: list[tuple[Trial, Any]]) -> list[dict[str, Any]]:
    error_m = np.concatenate([trial.errors_m("fine") for trial, _ in holed])
    radius_m = np.concatenate([trial.radii_m[:, AT_90] for trial, _ in holed])
    band = np.searchsorted(OUTSIDE_M, np.concatenate([outside_m for _, outside_m in holed]))
    return [
        {"From the survey, up to m": limit_m, "Windows": int(here.sum())}
        | {"Refused": np.isnan(error_m[here]).mean(), "Inside the 90% radius": (error_m <= radius_m)[here].mean()}
        | {"Median radius, m": np.nanmedian(radius_m[here]), "Median error, m": np.nanmedian(error_m[here])}
        for index, limit_m in enumerate(OUTSIDE_M)
        if (here := band == index).any()
    ]
