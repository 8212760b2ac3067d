"""`cellfix upload` and `cellfix surveys`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli import output, remote
from app.cli.output import plural
from app.cli.remote import Columns, Exit, Format, Json, Key, OfSite, Timezone, Url, Yes, connect

if TYPE_CHECKING:
    from cellfix import Client
    from cellfix.shapes import FileOptions, FileSummary, Survey

group = typer.Typer(name="surveys", cls=remote.ListsByDefault, help="List, show, export or delete surveys.")

SurveyId = Annotated[str, typer.Argument(metavar="ID")]


def upload(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", exists=True, dir_okay=False)],
    site: Annotated[str | None, typer.Option("--site", "-s", help="Made if it is new. By default `default`.")] = None,
    name: Annotated[str | None, typer.Option(help="The survey's name. By default the file's.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show how each is read, and store nothing.")] = False,
    format: Format = None,
    timezone: Timezone = None,
    columns: Columns = None,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Upload survey files. One that cannot be read does not stop the others."""
    from cellfix import ProblemError

    reading = remote.file_options(format, timezone, columns)
    summaries: list[FileSummary] = []
    with connect(url, key) as client:
        try:
            for file in files:
                try:
                    summary = (
                        client.dry_run(file, site, **reading) if dry_run else send(client, file, site, name, reading)
                    )
                except ProblemError as error:
                    if remote.exit_code(error) != Exit.BAD_INPUT:
                        raise
                    output.complain(f"{file}: {error}")
                    continue
                summaries.append(summary)
                if not as_json:
                    describe(summary, str(file))
        finally:
            if as_json:
                output.as_json(summaries)
    if len(summaries) < len(files):
        raise typer.Exit(Exit.BAD_INPUT)


def send(client: "Client", file: Path, site: str | None, name: str | None, reading: "FileOptions") -> "Survey":
    with output.progress() as bars:
        bar = bars.add_task(output.plain(file.name).plain, detail="")

        def advance(sent: int, size: int) -> None:
            bars.update(bar, completed=sent, total=size, detail="reading" if sent == size else "sending")

        return client.upload(file, site, name=name, on_progress=advance, **reading)


def describe(survey: "FileSummary", title: str) -> None:
    stored = f"survey {id} of site {survey['site']}" if (id := survey.get("id")) else "not stored"
    output.say(f"{title}: {stored}", "bold")
    counts = (survey["tracks"], "track"), (survey["scans"], "scan"), (survey["readings"], "reading")
    sizes = ", ".join(plural(*count) for count in (*counts, (survey["cells"], "cell")))
    output.say(f"  Read as {survey['format']}: {sizes}")
    if survey.get("is_new") is False:
        output.say("  It was uploaded before, so nothing was added")
    elif known := survey["scans"] - survey["new_scans"]:
        output.say(f"  Earlier surveys already had {plural(known, 'scan')}")
    for reason, rows in survey["skipped"].items():
        lines = _some_lines(survey["skipped_lines"].get(reason, []), rows)
        output.say(f"  Skipped {plural(rows, 'row')}: {reason.replace('_', ' ')}{lines}")
    for reason, scans in survey["flagged"].items():
        output.say(f"  Flagged {plural(scans, 'scan')}: {reason.replace('_', ' ')}")
    for warning in survey["warnings"]:
        output.warn(warning)
    if isinstance(preview := survey.get("preview"), list) and preview:
        heads = [head for head in preview[0] if any(row[head] is not None for row in preview)]
        output.table(heads, ([_previewed(row[head]) for head in heads] for row in preview))


def _some_lines(lines: list[int], rows: int) -> str:
    if not lines:
        return ""
    return f" (line{'s' if rows > 1 else ''} {', '.join(map(str, lines))}{', ...' if rows > len(lines) else ''})"


def _previewed(value: object) -> str | None:
    """As text, so that an id gets no thousands separator."""
    return None if value is None else str(round(value, 6) if isinstance(value, float) else value)


@group.command("list")
def list_surveys(site: OfSite = None, as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """List surveys, newest first."""
    with connect(url, key) as client:
        surveys = client.surveys(site)
    if as_json:
        return output.as_json(surveys)
    rows = ((s["id"], s["site"], s["name"], s["tracks"], s["scans"], output.when(s["created_at"])) for s in surveys)
    heads = ("Id", "Site", "Name", "Tracks", "Scans", "Uploaded")
    return output.table(heads, rows, "No surveys. Add one with `cellfix upload FILE`.")


@group.command()
def show(id: SurveyId, as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """Show how a survey was read."""
    with connect(url, key) as client:
        survey = client.survey(id)
    return output.as_json(survey) if as_json else describe(survey, survey["name"] or "Unnamed")


@group.command()
def export(id: SurveyId, to: remote.Output = None, url: Url = None, key: Key = None) -> None:
    """Write a survey's scans as native CSV."""
    with connect(url, key) as client:
        output.write(client.export_survey(id), to)


@group.command()
def delete(id: SurveyId, yes: Yes = False, url: Url = None, key: Key = None) -> None:
    """Delete a survey. Models trained on it stay."""
    with connect(url, key) as client:
        survey = client.survey(id)
        remote.confirm(f"Delete {survey['name'] or id}, with {plural(survey['scans'], 'scan')}?", yes)
        client.delete_survey(id)
    output.note(f"Deleted survey {id}.")
