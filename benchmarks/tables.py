"""Results as Markdown."""

from collections.abc import Mapping, Sequence


def show(caption: str, rows: Sequence[Mapping[str, object]]) -> None:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, *([_text(row.get(column, "")) for column in columns] for row in rows)]
    header, *body = (f"| {' | '.join(line)} |" for line in lines)
    print(caption, "", header, "|---" * len(columns) + "|", *body, "", sep="\n", flush=True)


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
