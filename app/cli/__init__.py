"""The `cellfix` command. Each command imports what it needs when it runs, so that `--help` answers at once."""

import typer

from app.cli import copy_site, server

cli = typer.Typer(
    help="Locate a device from the LTE cells it hears.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for command in (server.serve, server.api, server.worker, server.migrate, copy_site.copy_site):
    cli.command(rich_help_panel="Run the service")(command)


def main() -> None:
    cli(prog_name="cellfix")
