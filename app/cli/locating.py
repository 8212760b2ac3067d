"""`cellfix locate`."""

import statistics
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli import output, remote
from app.cli.output import metres, plural
from app.cli.remote import Columns, Exit, Format, InputFile, Key, ModelId, Output, Timezone, Url, connect

if TYPE_CHECKING:
    from cellfix.shapes import LocatedTrack


def locate(
    file: InputFile,
    site: Annotated[str | None, typer.Option("--site", "-s", help="By default, the cells heard choose it.")] = None,
    to: Output = None,
    kind: Annotated[
        Literal["csv", "geojson", "gpx"] | None, typer.Option("--as", help="By default --output's ending, else csv.")
    ] = None,
    model: ModelId = None,
    confidence: Annotated[float | None, typer.Option(help="That the radius holds. By default 0.9.")] = None,
    format: Format = None,
    timezone: Timezone = None,
    columns: Columns = None,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --as geojson.")] = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Locate every scan of a log, with or without GPS, and write the track as CSV, GeoJSON or GPX."""
    from app.cli.track_files import WRITERS

    writer = WRITERS.get(kind or ("geojson" if as_json else _ending(to)))
    if writer is None:
        remote.fail("End --output with .csv, .geojson or .gpx, or give --as.", Exit.USAGE)
    if to and to.exists() and to.samefile(file):
        remote.fail("--output would overwrite the log itself.", Exit.USAGE)
    if to and not to.parent.is_dir():  # Said now, not after a long log is located.
        remote.fail(f"There is no folder {to.parent}.", Exit.FAILED)
    reading = remote.file_options(format, timezone, columns)
    with connect(url, key) as client:
        with output.progress() as bars:
            bar = bars.add_task("Locating", total=None, detail="")

            def advance(done: int, total: int) -> None:
                bars.update(bar, completed=done, total=total)

            track = client.locate_track(
                file, site, model_id=model, confidence=confidence, on_progress=advance, **reading
            )
        if not any(feature["geometry"] for feature in track["features"]):
            remote.fail(f"No scan could be located. {track['features'][-1]['properties']['refused']}", Exit.NOT_FOUND)
        output.write(writer(track), to)
    _summarise(track)


def _ending(file: Path | None) -> str:
    return file.suffix.lower().removeprefix(".") if file else "csv"


def _summarise(track: "LocatedTrack") -> None:
    for warning in track["warnings"]:
        output.warn(warning)
    scans = [feature["properties"] for feature in track["features"]]
    refusals = [scan["refused"] for scan in scans if scan["refused"]]
    output.note(f"Located {len(scans) - len(refusals):,} of {plural(len(scans), 'scan')}.")
    if refusals:
        output.note(f"The commonest refusal: {statistics.mode(refusals)}")
    if len(refusals) > len(scans) / 2:
        output.warn("Most scans were refused. If the log is from elsewhere, the other positions are chance matches.")
    if errors := [scan["error_m"] for scan in scans if scan["error_m"] is not None]:
        median, mean = metres(statistics.median(errors)), metres(statistics.fmean(errors))
        output.note(f"Against the file's GPS, the median error is {median} and the mean {mean}.")
