"""`cellfix sites` and `cellfix map`."""

from typing import Annotated, Literal

import typer

from app.cli import output, remote
from app.cli.catalogue import chosen_model
from app.cli.output import plural
from app.cli.remote import Json, Key, ModelId, Output, Site, Url, Yes, connect

group = typer.Typer(name="sites", cls=remote.ListsByDefault, help="List or delete sites.")

OfCell = Annotated[int | None, typer.Option(help="For the signal of one cell.")]


@group.command("list")
def list_sites(as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """List sites."""
    with connect(url, key) as client:
        sites = client.sites()
    if as_json:
        return output.as_json(sites)
    rows = (
        (s["name"], s["surveys"], s["scans"], s["coverage"] and s["coverage"]["squares"], s["active_model_id"])
        for s in sites
    )
    heads = ("Site", "Surveys", "Scans", "Squares", "Active model")
    return output.table(heads, rows, "No sites. The first `cellfix upload` makes one.")


@group.command()
def delete(name: str, yes: Yes = False, url: Url = None, key: Key = None) -> None:
    """Delete a site, with all its surveys and models."""
    with connect(url, key) as client:
        remote.confirm(f"Delete site {name}, its {plural(client.site(name)['surveys'], 'survey')} and its models?", yes)
        client.delete_site(name)
    output.note(f"Deleted site {name}.")


def export_map(
    layer: Literal["tracks", "coverage", "signal", "error", "survey-next"],
    site: Site = None,
    to: Output = None,
    model: ModelId = None,
    square_m: Annotated[float | None, typer.Option(help="For coverage and signal. By default 15.")] = None,
    pci: OfCell = None,
    earfcn: OfCell = None,
    eci: OfCell = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Write a map layer as GeoJSON, for QGIS and the like."""
    with connect(url, key) as client:
        if layer == "error" or layer == "survey-next":
            content = client.model_map(chosen_model(client, site, model), layer)
        else:
            name = remote.chosen_site(client, site)
            content = client.site_map(name, layer, square_m=square_m, pci=pci, earfcn=earfcn, eci=eci)
        output.write(content, to)
