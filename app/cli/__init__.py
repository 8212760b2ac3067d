"""The `cellfix` command. Each command imports what it needs when it runs, so that `--help` answers at once."""

import typer

from app.cli import catalogue, copy_site, demo, experiment, keys, locating, server, sites, surveys, training

cli = typer.Typer(
    help="Locate a device from the LTE cells it hears.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for task in (surveys.upload, training.train, locating.locate, catalogue.evaluate):
    cli.command(rich_help_panel="Survey, train and locate")(task)
cli.command("map", rich_help_panel="Survey, train and locate")(sites.export_map)
cli.command("open", rich_help_panel="Survey, train and locate")(keys.open_page)
cli.command(rich_help_panel="Research")(experiment.experiment)
for feature in (surveys, training, catalogue, sites, keys):
    cli.add_typer(feature.group, rich_help_panel="Manage")
for command in (demo.demo, server.serve, server.api, server.worker, server.migrate, copy_site.copy_site):
    cli.command(rich_help_panel="Run the service")(command)


def main() -> None:
    cli(prog_name="cellfix")
