"""Numbers and flags as people and spreadsheets write them."""

import polars as pl

MISSING = ["", "-", "--", "---", "\u2013", "\u2014", "?", "\\n"]
MISSING += ["na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "nil", "unknown"]
_TRUE = ["true", "t", "yes", "y", "x", "serving", "registered", "primary", "wahr", "vrai", "verdadero", "ja"]
_FALSE = ["false", "f", "no", "n", "neighbour", "neighbor", "falsch", "faux", "falso", "nein"]


def to_numbers(text: pl.Series, *, whole: bool = False) -> tuple[pl.Series, pl.Series]:
    """The Float64 values, and a mask of the entries that hold something else than a number or a blank."""
    if text.dtype == pl.Float64:
        return text.fill_nan(None), pl.repeat(False, len(text), eager=True)
    plain = text.cast(pl.Int64 if whole else pl.Float64, strict=False).cast(pl.Float64)
    if text.dtype != pl.String or plain.null_count() == text.null_count():
        return to_numbers(plain)
    spellings = text.filter(plain.is_null()).drop_nulls().unique()
    tidy = pl.first().str.normalize("NFKC").str.strip_chars().str.strip_chars_start("'").str.to_lowercase()
    read = spellings.to_frame().select(value=_number(tidy, whole), blank=tidy.is_in(MISSING))
    values = plain.fill_null(text.replace_strict(spellings, read["value"], default=None, return_dtype=pl.Float64))
    unreadable = spellings.filter(read["value"].is_null() & ~read["blank"])
    return values.fill_nan(None), text.is_in(unreadable.implode()).fill_null(False)


def _number(text: pl.Expr, whole: bool) -> pl.Expr:
    text = (
        text.str.replace(r'^="(.*)"$', "$1")
        .str.replace(r"^[\u2212\u2013]", "-")
        .str.replace(r"^\((.*)\)$|^(\d.*)-$", "-$1$2")
        .str.replace(r"\s*(dbm|db|m|°)$", "")
        .str.replace_all(r"[\s'\u2019]", "")
    )
    if whole:  # in an identity, 1,300 and 7.000 are grouped digits, unless the column also has the like of 452.000
        padded = text.str.contains(r"^(\d{3,}|0)[.,]000$").any() & text.str.contains(r"^\d+[.,]000$")
        grouped = text.str.contains(r"^[1-9]\d{0,2}([.,]\d{3})+([.,]0{1,2})?$") & ~padded
        text = pl.when(grouped).then(text.str.replace(r"[.,]0{1,2}$", "").str.replace_all("[.,]", "")).otherwise(text)
    value = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if not whole:
        return value
    # 1.38281E+07 has lost its last digits, and would name another cell.
    digits = text.str.extract(r"[.,](\d+)e").str.len_chars()
    rounded = (digits < text.str.extract(r"e\+?(\d+)$").cast(pl.UInt32, strict=False)) & value.is_between(1e5, 2**28)
    return pl.when((value == value.round()) & ~rounded.fill_null(False)).then(value)


def to_flags(text: pl.Series) -> pl.Series:
    """1.0 or 0.0 where the column has words for them; the rest is left for `to_numbers`."""
    if (plain := text.cast(pl.Int8, strict=False)).count() == text.count():
        return plain
    words = dict.fromkeys(_TRUE, "1") | dict.fromkeys(_FALSE, "0")
    spellings = text.drop_nulls().unique()
    return text.replace(spellings, spellings.str.strip_chars().str.to_lowercase().replace(words))


def word(name: str) -> pl.Expr:
    """A column of names, such as radio types, in lower case."""
    return pl.col(name).str.strip_chars().str.to_lowercase().replace("", None)


def number(name: str, *, whole: bool = True) -> pl.Expr:
    """A column as numbers, for a format that must compute with it."""
    return pl.col(name).map_batches(lambda text: to_numbers(text, whole=whole)[0], return_dtype=pl.Float64)
