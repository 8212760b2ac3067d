"""`cellfix models` and `cellfix evaluate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from app.cli import output, remote, reports
from app.cli.remote import (
    Columns,
    Exit,
    Format,
    InputFile,
    Json,
    Key,
    ModelId,
    OfSite,
    Site,
    Timezone,
    Url,
    Yes,
    connect,
)

if TYPE_CHECKING:
    from cellfix import Client

group = typer.Typer(name="models", cls=remote.ListsByDefault, help="List, show, activate or delete models.")

Id = Annotated[str, typer.Argument(metavar="ID")]


def chosen_model(client: "Client", site: str | None, model_id: str | None) -> str:
    """The model named, or else the site's active one."""
    if model_id:
        return model_id
    name = remote.chosen_site(client, site)
    return client.site(name)["active_model_id"] or remote.fail(
        f"Site {name} has no active model. Make one with `cellfix train`.", Exit.NOT_FOUND
    )


def evaluate(
    file: InputFile,
    site: Site = None,
    model: ModelId = None,
    format: Format = None,
    timezone: Timezone = None,
    columns: Columns = None,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Score a model on a geotagged file, which is not stored."""
    reading = remote.file_options(format, timezone, columns)
    with connect(url, key) as client, output.progress() as bars:
        bars.add_task("Scoring", total=None, detail="")
        scores = client.evaluate(chosen_model(client, site, model), file, **reading)
    if as_json:
        output.as_json(scores)
    if scores["refused_share"] == 1:
        remote.fail("Every window was refused. Is the file from the model's site?", Exit.NOT_FOUND)
    if not as_json:
        reports.show_errors(scores, scores["windows"], "window")


@group.command("list")
def list_models(site: OfSite = None, as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """List models with their held-out errors, newest first."""
    with connect(url, key) as client:
        models = client.models(site)
    if as_json:
        return output.as_json(models)
    rows = (
        (
            model["id"],
            model["site"],
            "yes" if model["active"] else "",
            *(output.metres(model["report"]["errors"].get("fine", {}).get(figure)) for figure in ("median_m", "p90_m")),
            output.when(model["created_at"]),
        )
        for model in models
    )
    heads = ("Id", "Site", "Active", "Median", "p90", "Trained")
    return output.table(heads, rows, "No models. Make one with `cellfix train`.")


@group.command()
def show(id: Id, as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """Show a model's report."""
    with connect(url, key) as client:
        model = client.model(id)
    return output.as_json(model) if as_json else reports.show_model(model)


@group.command()
def activate(id: Id, url: Url = None, key: Key = None) -> None:
    """Make a model the one that answers for its site. This is also how to roll back."""
    with connect(url, key) as client:
        output.note(f"Model {id} now answers for site {client.activate(id)['site']}.")


@group.command()
def delete(
    id: Id,
    force: Annotated[bool, typer.Option("--force", help="Even the active one: its site stops answering.")] = False,
    yes: Yes = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Delete a model."""
    with connect(url, key) as client:
        remote.confirm(f"Delete model {id} of site {client.model(id)['site']}?", yes)
        client.delete_model(id, force=force)
    output.note(f"Deleted model {id}.")
