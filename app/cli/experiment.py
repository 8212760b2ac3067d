"""`cellfix experiment`: the paper's studies on a survey file, with no server."""

import time
from dataclasses import fields
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from app.cli import output, remote
from app.cli.option_pairs import OptionPairs, named_options
from app.cli.remote import Columns, Exit, Format, InputFile, Timezone, fail
from models.errors import UntrainableError
from models.experiments.studies import METHODS, STUDIES, StudyName
from models.options import Effort, Options

if TYPE_CHECKING:
    from models.experiments.running import Experiment
    from models.scans import Tracks

NAMES: tuple[StudyName, ...] = get_args(StudyName)
UNSHOWN = ("protocol", "square_accuracy_sd", "mean_m_sd", "test_windows", "runs")


def experiment(
    file: InputFile,
    study: Annotated[list[str] | None, typer.Option(help=f"By default all: {', '.join(NAMES)}.")] = None,
    folder: Annotated[Path, typer.Option("--output", "-o", file_okay=False, help="A folder.")] = Path("experiments"),
    as_published: Annotated[bool, typer.Option("--as-published", help="The paper's own, optimistic protocol.")] = False,
    repeats: Annotated[int, typer.Option(min=1, max=100, help="Runs of each case, with rising seeds.")] = 3,
    values: Annotated[str | None, typer.Option(help="For one study, what to try instead, such as 10,15.")] = None,
    max_windows: Annotated[int, typer.Option(min=2, help="In each of training, validation and test.")] = 10_000,
    effort: Annotated[Effort | None, typer.Option(help="10, 45 or 105 epochs; and the standard recipe's.")] = None,
    epochs: Annotated[int | None, typer.Option(help="By default, --effort decides.")] = None,
    image_size: Annotated[int | None, typer.Option(help="By default 224, which takes days on a CPU.")] = None,
    square_m: Annotated[float | None, typer.Option(help="The width of a square. By default 15.")] = None,
    seed: Annotated[int | None, typer.Option(help="By default 0.")] = None,
    option: OptionPairs = None,
    format: Format = None,
    timezone: Timezone = None,
    columns: Columns = None,
) -> None:
    """Rerun the paper's studies on a survey file. Each writes a table and a figure; run it again to resume."""
    for name in set(study or ()) - set(NAMES):
        fail(f"There is no study {name!r}. Choose from {', '.join(NAMES)}.", Exit.USAGE)
    names = [name for name in NAMES if name in (study or NAMES)]
    chosen = named_options(option, effort=effort, epochs=epochs, image_size=image_size, square_m=square_m, seed=seed)
    options, tried = _checked(chosen), _values(names, values) if values else []
    tracks = _read(file, remote.file_options(format, timezone, columns))

    from models.experiments.running import Experiment

    if as_published:
        output.warn("The published protocol is optimistic: its test windows share tracks and statistics with training.")
    plan = Experiment(tracks, folder, options, as_published, repeats, max_windows)
    try:
        ran = [_run(plan, name, tried) for name in names]
    except KeyboardInterrupt:
        output.note("Finished runs are kept. The same command goes on from there.")
        raise
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}.", Exit.FAILED)
    if not all(ran):
        raise typer.Exit(Exit.BAD_INPUT)


def _run(plan: "Experiment", name: StudyName, values: list[Any]) -> bool:
    """False when the survey does not suit the study, which need not stop the others."""
    from models.experiments.running import file_stem, run_study

    began_s, told = time.monotonic(), -1
    with output.progress() as bars:
        bar = bars.add_task(name, total=1, detail="")

        def update(fraction: float, point: object) -> None:
            nonlocal told
            left_s = round((time.monotonic() - began_s) * (1 - fraction) / max(fraction, 1e-9))
            detail = f"about {timedelta(seconds=left_s)} left" if fraction else ""
            bars.update(bar, completed=fraction, detail=detail)
            if bars.disable and int(10 * fraction) > told:
                told = int(10 * fraction)
                output.note(f"{name} {fraction:4.0%}  {detail}")

        try:
            table = run_study(plan, name, values, update).drop(UNSHOWN, strict=False)
        except UntrainableError as error:
            output.complain(f"{name}: {error}")
            return False
    output.table(table.columns, table.rows())
    output.note(f"Wrote {plan.folder / file_stem(name, plan.as_published)}.csv and .png.\n")
    return True


def _checked(chosen: dict[str, Any]) -> Options:
    from pydantic import TypeAdapter, ValidationError

    known = [option.name for option in fields(Options)]
    for name in chosen.keys() - known:
        fail(f"There is no option {name!r}. Choose from {', '.join(known)}.", Exit.USAGE)
    try:
        return TypeAdapter(Options).validate_python(chosen)
    except ValidationError as error:
        fail("; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors()) + ".", Exit.USAGE)


def _values(names: list[StudyName], text: str) -> list[Any]:
    if len(names) > 1 or names[0] not in STUDIES:
        fail(f"--values needs exactly one --study, of {', '.join(STUDIES)}.", Exit.USAGE)
    varied, values = STUDIES[names[0]].varied, [value.strip().lower() for value in text.split(",")]
    if varied != "method":
        return [getattr(_checked({varied: value}), varied) for value in values]
    for value in set(values) - set(METHODS):
        fail(f"There is no method {value!r}. Choose from {', '.join(METHODS)}.", Exit.USAGE)
    return values


def _read(file: Path, reading: Any) -> "Tracks":
    from app.formats.errors import TooLargeError, UnreadableError
    from app.formats.reading import read_survey
    from app.formats.tracks import to_tracks

    try:
        parsed = read_survey(file, **reading)
    except (UnreadableError, TooLargeError) as error:
        fail(str(error), Exit.BAD_INPUT)
    for warning in parsed.warnings:
        output.warn(warning)
    return to_tracks(parsed.scans, parsed.readings)
