"""Results go to standard output; progress, notes and errors to standard error. Nothing is read as markup."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.cli.wording import for_command_line

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress
    from rich.text import Text

MISSING = "-"
# A file's text must not drive the terminal, nor turn the rest of its line round.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NUMBER = re.compile(r"-|-?[\d,.]+( k?m|%)?")


@cache
def _console(*, for_notes: bool = False) -> "Console":
    from rich.console import Console  # Here and below: the API starts from this command too, and never needs rich.

    return Console(highlight=False, markup=False, emoji=False, stderr=for_notes, width=None if for_notes else 1000)


def is_terminal() -> bool:
    return _console().is_terminal


def plain(text: object, style: str = "") -> "Text":
    from rich.text import Text

    return Text(_CONTROL.sub("?", MISSING if text is None else str(text)), style)


def say(text: str, style: str = "") -> None:
    _console().print(plain(text, style), soft_wrap=True)


def note(text: str, style: str = "") -> None:
    _console(for_notes=True).print(plain(text, style), soft_wrap=True)


def warn(text: str) -> None:
    note(f"Warning: {for_command_line(text)}", "yellow")


def complain(text: str) -> None:
    note(f"Error: {for_command_line(text)}", "red")


def as_json(content: Any) -> None:
    print(json.dumps(content, indent=2))


def write(content: bytes, file: Path | None) -> None:
    if file:
        file.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)


def table(heads: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """One line a row, however narrow the terminal, so that nothing is cut and grep works."""
    from rich import box
    from rich.table import Table

    cells = [[plain(f"{cell:,}" if type(cell) is int else cell) for cell in row] for row in rows]
    if not cells:
        return note(empty) if empty else None
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for head, texts in zip(heads, zip(*cells, strict=True), strict=True):
        drawn.add_column(head, justify="right" if all(_NUMBER.fullmatch(text.plain) for text in texts) else "left")
    for row in cells:
        drawn.add_row(*row)
    return _console().print(drawn)


def progress() -> "Progress":
    """Bars with a description and a `detail`. They show only on a terminal, and leave nothing behind."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    label, detail = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[detail]}"))
    notes = _console(for_notes=True)
    columns = (label, BarColumn(), TaskProgressColumn(), detail)
    return Progress(*columns, console=notes, transient=True, disable=not notes.is_terminal, redirect_stdout=False)


def metres(distance_m: float | None) -> str:
    if distance_m is None:
        return MISSING
    return f"{distance_m:,.1f} m" if distance_m < 10_000 else f"{distance_m / 1000:,.0f} km"


def percent(share: float | None) -> str:
    return MISSING if share is None else f"{share:.1%}".replace(".0%", "%")


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def when(time: str | None) -> str:
    return MISSING if time is None else f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
