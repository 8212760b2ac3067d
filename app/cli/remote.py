"""What the commands that call the service share: their options, the connection and the exit codes."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from app.cli import output

if TYPE_CHECKING:
    from cellfix import CellfixError, Client
    from cellfix.shapes import FileOptions


class Exit(IntEnum):
    FAILED = 1
    USAGE = 2
    UNREACHABLE = 3
    DENIED = 4
    NOT_FOUND = 5
    BAD_INPUT = 6


EXIT_OF_STATUS = {
    401: Exit.DENIED,
    403: Exit.DENIED,
    404: Exit.NOT_FOUND,
    413: Exit.BAD_INPUT,
    422: Exit.BAD_INPUT,
    429: Exit.UNREACHABLE,
    503: Exit.UNREACHABLE,
}


def _text_option(panel: str, help: str, **settings: Any) -> Any:
    return typer.Option(help=help, rich_help_panel=panel, **settings)


Url = Annotated[str | None, _text_option("Service", "Its address. By default CELLFIX_URL, else port 8000 here.")]
Key = Annotated[str | None, _text_option("Service", "By default CELLFIX_KEY, else this machine's admin key.")]
Json = Annotated[bool, typer.Option("--json", help="Print the service's JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
Site = Annotated[str | None, typer.Option("--site", "-s", help="By default the only site, or else `default`.")]
OfSite = Annotated[str | None, typer.Option("--site", "-s", help="Only those of this site.")]
ModelId = Annotated[str | None, typer.Option("--model", help="A model's id. By default the site's active model.")]
InputFile = Annotated[Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False)]
Output = Annotated[Path | None, typer.Option("--output", "-o", dir_okay=False, help="By default standard output.")]
Format = Annotated[str | None, _text_option("Reading", "Only if it is not recognised from the content.")]
Timezone = Annotated[str | None, _text_option("Reading", "For times that name no zone, such as Europe/Berlin.")]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME=HEADER", help="Name a column: rsrp=Level.", rich_help_panel="Reading"),
]


class ListsByDefault(TyperGroup):
    """`cellfix surveys --json` means `cellfix surveys list --json`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_bare = not args or (args[0].startswith("-") and args[0] != "--help")
        return super().parse_args(ctx, ["list", *args] if is_bare else args)


def fail(message: str, code: Exit) -> NoReturn:
    output.complain(message)
    raise typer.Exit(code)


def file_options(format: str | None, timezone: str | None, columns: list[str] | None) -> "FileOptions":
    pairs = [column.partition("=") for column in columns or ()]
    if not all(equals for _, equals, _ in pairs):
        fail("Write --column as NAME=HEADER, such as --column rsrp=Level.", Exit.USAGE)
    return {"format": format, "timezone": timezone, "columns": {name: header for name, _, header in pairs}}


def exit_code(error: "CellfixError") -> Exit:
    from cellfix import ProblemError, UnreachableError

    if isinstance(error, ProblemError):
        return EXIT_OF_STATUS.get(error.status, Exit.FAILED)
    return Exit.UNREACHABLE if isinstance(error, UnreachableError) else Exit.FAILED


@contextmanager
def connect(url: str | None, key: str | None) -> Iterator["Client"]:
    """A client. A failure inside the block ends the command with its message and exit code."""
    from app.cli.connection import Connection
    from cellfix import CellfixError, Client, UnreachableError

    connection = Connection.of(url, key)
    try:
        with Client(connection.url, connection.secret()) as client:
            yield client
    except UnreachableError as error:
        fail(f"{error}\nStart the service with `cellfix serve`, or give its --url.", Exit.UNREACHABLE)
    except CellfixError as error:
        hint = "\nGive a key in CELLFIX_KEY, or with --key." if getattr(error, "status", None) == 401 else ""
        fail(f"{error}{hint}", exit_code(error))
    except BrokenPipeError:
        raise  # `| head` is no failure, and Typer knows it.
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}.", Exit.FAILED)


def chosen_site(client: "Client", site: str | None) -> str:
    """The site named, or else the only one, or else the default one."""
    from app.names import DEFAULT_SITE

    names = [site] if site else [each["name"] for each in client.sites()]
    if len(names) > 1 and DEFAULT_SITE not in names:
        fail(f"Name the site with --site: {', '.join(names[:20])}.", Exit.USAGE)
    return names[0] if len(names) == 1 else DEFAULT_SITE


def confirm(question: str, yes: bool) -> None:
    if not yes:
        typer.confirm(output.plain(question).plain, abort=True, err=True)
