"""Scoring a model on a file. This runs in a child process."""

from pathlib import Path
from typing import Any

from app.catalogue.store import open_model, read_content
from app.database import Database
from app.formats.reading import read_survey
from app.formats.tracks import to_tracks
from app.problems import UnreadableFileError
from models.evaluation import evaluate


def evaluate_file(database: Database, model_id: str, path: Path, **reading: Any) -> dict[str, Any]:
    parsed = read_survey(path, **reading)
    tracks = to_tracks(parsed.scans, parsed.readings)
    if not len(tracks):
        raise UnreadableFileError(f"Every scan in the file is doubtful: {', '.join(parsed.flagged)}.")
    with database.read() as session:
        content = read_content(session, model_id)
    model = open_model(model_id, content)
    warnings = list(parsed.warnings)
    if tracks.time_s.min() <= (model.report["data"]["newest_time_s"] or 0):
        warnings.append(
            "Some scans are no newer than the model's own. If it trained on them, these errors are too low."
        )
    read = {"format": parsed.format, "scans": len(tracks), "skipped": parsed.skipped, "flagged": parsed.flagged}
    return {"model_id": model_id, **read, **evaluate(model, tracks), "warnings": warnings}
