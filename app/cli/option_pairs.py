"""`--option NAME=VALUE`: the training options that have no flag of their own."""

from typing import Annotated, Any

import typer

from app.cli.remote import Exit, fail

OptionPairs = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="NAME=VALUE", help="An option of the paper recipe, such as image_size=64."),
]


def named_options(pairs: list[str] | None, **flags: Any) -> dict[str, Any]:
    """The options that were given either way. Values stay text, for the options' own checks to read."""
    parts = [pair.partition("=") for pair in pairs or ()]
    if not all(equals for _, equals, _ in parts):
        fail("Write --option as NAME=VALUE, such as --option image_size=64.", Exit.USAGE)
    given = {name: value for name, value in flags.items() if value is not None}
    return given | {name.strip().replace("-", "_"): value.strip() for name, _, value in parts}
