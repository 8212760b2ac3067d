"""Train the `paper` recipe for use: the best epoch and the radius come from scans that were not trained on."""

import numpy as np
import torch

from models.archive import Parts, bytes_part, table_parts
from models.export import export
from models.localizers import Fitted
from models.options import Options
from models.paper.learning import train_localizers
from models.paper.lesson import Lesson, newest_scans, thinned
from models.paper.pictures import Frame
from models.paper.serving import scores_of
from models.paper.settings import Settings
from models.progress import Progress, span
from models.scans import RSRP, RSSI
from models.splits import hold_out
from models.survey import Survey

MAX_TRAINING_WINDOWS = 200_000  # 1.3 GB of pictures
MAX_PICKING_WINDOWS = 2000


def fit(survey: Survey, options: Options, progress: Progress) -> Fitted:
    torch.manual_seed(options.seed)
    settings = Settings.of(options)
    held, _ = hold_out(survey)
    known, later = survey.select(~held), survey.select(held)
    windows = newest_scans(known)
    training, picking = thinned(windows, MAX_TRAINING_WINDOWS), thinned(np.arange(len(later)), MAX_PICKING_WINDOWS)
    lesson, frame = Lesson.of(survey.grid, known.xy[training], later.xy[picking]), Frame.of(known, settings)
    pictures = np.concatenate((frame.pictures(known, training), frame.pictures(later, picking)))

    localizers, probabilities = train_localizers(pictures, lesson, settings, span(progress, 0, 0.99))
    parts: Parts = {
        **table_parts("frame", frame),
        "squares": lesson.squares,
        "centres": lesson.centres,
        "network.onnx": bytes_part(export(localizers, (torch.from_numpy(pictures[:1]),), ([],))),
    }
    scores = (scores_of(lesson.squares, lesson.centres, both) for both in probabilities)
    notes = [
        f"The networks learnt from {len(training):,} windows of {len(known):,} scans. The other {len(later):,} scans "
        "picked the best epoch and set the radius.",
        *_picture_notes(survey, frame),
    ]
    return Fitted(parts, list(zip(scores, lesson.truth, strict=True)), notes)


def _picture_notes(survey: Survey, frame: Frame) -> list[str]:
    notes, readings = [], survey.tracks.readings
    derived = np.isnan(readings[:, RSSI]) & ~np.isnan(readings[:, RSRP])
    if derived.any():
        notes.append(
            f"{derived.sum():,} of {len(readings):,} readings have no true RSSI. Theirs was derived as "
            f"RSRP - RSRQ + 10 log10({frame.resource_blocks} resource blocks)."
        )
    if len(frame.cells) < len(survey.table.pci):
        notes.append(f"Images hold the {len(frame.cells)} most heard of the {len(survey.table.pci):,} cells.")
    return notes
