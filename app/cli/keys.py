"""`cellfix keys`, and `cellfix open`."""

from typing import Annotated, Literal

import typer

from app.cli import output, remote
from app.cli.remote import Exit, Json, Key, Url, connect

group = typer.Typer(name="keys", cls=remote.ListsByDefault, help="List, create or revoke API keys.")


@group.command("list")
def list_keys(as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """List the valid keys. Their secrets are not stored."""
    with connect(url, key) as client:
        keys = client.keys()
    if as_json:
        return output.as_json(keys)
    rows = ((k["id"], k["name"], k["scope"], ", ".join(k["sites"] or ["(all)"]), k["rate_limit"]) for k in keys)
    heads = ("Id", "Name", "Scope", "Sites", "A minute")
    return output.table(heads, rows, "No keys but the admin key. Make one with `cellfix keys create`.")


@group.command()
def create(
    name: Annotated[str | None, typer.Option(help="What the key is for.")] = None,
    scope: Annotated[Literal["locate", "survey", "admin", "metrics"], typer.Option(help="What it may do.")] = "locate",
    sites: Annotated[list[str] | None, typer.Option("--site", "-s", help="Limit it to these sites.")] = None,
    rate_limit: Annotated[int | None, typer.Option(help="Requests a minute.")] = None,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Make a key, and print its secret: this once only."""
    with connect(url, key) as client:
        made = client.create_key(scope, name=name, sites=sites, rate_limit=rate_limit)
    if as_json:
        return output.as_json(made)
    output.note(f"Made key {made['id']}. Its secret is not shown again:")
    return output.say(made["key"])


@group.command()
def revoke(id: Annotated[str, typer.Argument(metavar="ID")], url: Url = None, key: Key = None) -> None:
    """Revoke a key."""
    with connect(url, key) as client:
        client.revoke_key(id)
    output.note(f"Revoked key {id}.")


def open_page(
    browser: Annotated[bool, typer.Option(help="Open the link too, if this is a terminal.")] = True, url: Url = None
) -> None:
    """Print a link that signs you in to the page of the service on this machine."""
    from app.settings import Settings
    from app.web.sign_in import sign_in_link
    from cellfix.transport import is_local

    with connect(url, None) as client:
        if not is_local(client.url):
            remote.fail(
                f"Links work only for a service on this machine. Open {client.url}, and enter a key.", Exit.USAGE
            )
        client.sites()  # A link to a service that is down, or has another data folder, would not work.
        link = sign_in_link(Settings(), client.url)
    output.say(link)
    if browser and output.is_terminal():
        typer.launch(link)
