"""A training job, as stages whose results are bytes, so that one process can go on where another stopped."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from models.archive import json_part, pack, read_json, read_table, table_parts, unpack
from models.calibration import calibrate
from models.estimates import ERROR_CAP_M
from models.evaluation import spread_over, try_model
from models.localizers import fit_localizers
from models.model import FORMAT_VERSION, Coverage, Model
from models.options import Options
from models.progress import Progress, span, unwatched
from models.report import cover, describe_data, measure
from models.scans import Tracks
from models.splits import hold_out
from models.survey import Survey, require_trainable

# Train without the latest tracks; measure that model on them; train again on everything. With shares of the time.
STAGES = {"validation": 0.48, "report": 0.1, "model": 0.42}

GATE_WINDOWS = 30  # Fewer cannot show that one model is worse than another.
GATE_FACTOR, GATE_MARGIN_M = 1.3, 3.0


def run_stage(
    stage: str, tracks: Tracks, recipe: str, options: Options, artefacts: Mapping[str, bytes], progress: Progress
) -> bytes:
    """The last stage gives the model. Raises UntrainableError when the tracks cannot give one."""
    require_trainable(tracks, options.square_m)
    survey = Survey.of(tracks, options.square_m)
    if stage == "model":
        measured = unpack(artefacts["report"])
        report, coverage = read_json(measured, "report"), read_table(measured, "coverage", Coverage)
        return fit_model(survey, recipe, options, progress, report, coverage)
    held, split = hold_out(survey)
    if stage == "validation":
        return fit_model(Survey.of(tracks.select(~held), options.square_m, survey.grid), recipe, options, progress)
    report, coverage = measure(Model.load(artefacts["validation"]), survey, held, split)
    return pack({"report": json_part(report), **table_parts("coverage", coverage)})


def train(tracks: Tracks, recipe: str, options: Options, progress: Progress = unwatched) -> bytes:
    artefacts: dict[str, bytes] = {}
    for stage, share in STAGES.items():
        done = sum(STAGES[earlier] for earlier in artefacts)
        artefacts[stage] = run_stage(stage, tracks, recipe, options, artefacts, span(progress, done, done + share))
    return artefacts["model"]


def fit_model(
    survey: Survey,
    recipe: str,
    options: Options,
    progress: Progress = unwatched,
    measured: dict[str, Any] | None = None,
    coverage: Coverage | None = None,
) -> bytes:
    """A model of the whole survey. Without `measured`, its report has no errors."""
    parts, trials, notes = fit_localizers(recipe, survey, options, progress)
    report = {"recipe": recipe, "options": asdict(options), "data": describe_data(survey), **(measured or {})}
    about = {"format_version": FORMAT_VERSION, "recipe": recipe, "grid": asdict(survey.grid)}
    return pack(
        {
            "model.json": json_part({**about, "report": {**report, "notes": notes}}),
            **table_parts("cells", survey.table),
            **table_parts("radius", calibrate(trials)),
            **table_parts("coverage", coverage or cover(survey)),
            **parts,
        }
    )


def reason_to_keep(active: Model, tracks: Tracks, artefacts: Mapping[str, bytes]) -> str | None:
    """Why the new model should not replace the active one, judged on validation scans that neither has seen."""
    seen_until_s = active.report["data"]["newest_time_s"]
    if seen_until_s is None:
        return None
    rival = Model.load(artefacts["validation"])
    held, _ = hold_out(Survey.of(tracks, rival.grid.square_m))
    unseen = tracks.select(held & (tracks.time_s > seen_until_s))
    if len(unseen) < GATE_WINDOWS:
        return None
    errors = (try_model(model, unseen, spread_over(unseen, 500)).errors_m("fine") for model in (rival, active))
    new_m, old_m = (np.fmin(error_m, ERROR_CAP_M).mean() for error_m in errors)  # A refusal counts in full.
    if new_m <= GATE_FACTOR * old_m + GATE_MARGIN_M:
        return None
    return (
        f"The active model stays: on validation tracks newer than its data, its mean error is {old_m:.0f} m and the "
        f"new model's is {new_m:.0f} m. Check the surveys added since, or activate the new model by hand."
    )
