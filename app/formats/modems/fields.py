"""The fields of an AT reply."""

Cell = dict[str, float | str | None]


def number(field: str, base: int = 10) -> float | None:
    """Raises ValueError unless the field is a whole number, or one of the ways to write none."""
    return None if field in ("", "-") else float(int(field, base))
