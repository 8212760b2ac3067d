"""Times as apps, people and spreadsheets write them, to milliseconds since the epoch."""

import calendar
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import polars as pl

from app.formats.errors import UnreadableError
from app.formats.spellings import MISSING, to_numbers

NO_ZONE = "The times name no zone and were read as UTC. Give `timezone` if they are local."
_MONTHS = {name.lower(): str(number) for number, name in enumerate(calendar.month_abbr) if name}
_CLOCK = (
    r"(?:[\st_,-]+(?:at )?(?<hour>\d{1,2})[:.h-]?(?<minute>\d\d)(?:[:.-]?(?<second>\d\d)(?:[.,:](?<fraction>\d+))?)?)?"
    r"\s*(?:(?<half>[ap])\.?m\.?)?\s*(?<utc>z|utc|gmt)?\s*(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?)?$"
)
_DATE = r"^(?<a>\d{1,4}|[a-z]{3})(?<mark>[-/.,\s]+)(?<b>\d\d?|[a-z]{3})[-/.,\s]+(?<c>\d{4}|\d\d?)\.?"
_GROUPED = r"^\d{1,3}([.,\s]\d{3}){3,}$"
_LAST_MS = 7_258_118_400_000  # the year 2200
_BEFORE_LTE_S = 1e9  # the year 2001
_UPTIME_STEP_MS = 100
_DAY_MS = 86_400_000
_SPREADSHEET_EPOCH_DAYS = 25_569


@dataclass(frozen=True)
class Clock:
    """What the user said about a file's times."""

    timezone: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise UnreadableError('`date_order` must be "dmy" or "mdy".')
        try:
            pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(ZoneInfo(self.timezone or "UTC").key)
        except (KeyError, ValueError, OSError, pl.exceptions.ComputeError):
            raise UnreadableError(f"Unknown timezone {self.timezone!r}. Give a name such as Europe/Berlin.") from None


def to_milliseconds(text: pl.Series, clock: Clock, warnings: list[str]) -> tuple[pl.Series, pl.Series]:
    """The Int64 times, and a mask of the entries that hold something else than a time or a blank."""
    runs = text.cast(pl.String).rle_id()  # a scan's rows repeat its time: read it once
    text = text.cast(pl.String).filter(runs.diff().fill_null(1) > 0)
    times = text.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="ms", strict=False, cache=False).dt.epoch("ms")
    if times.null_count() > text.null_count():
        text = text.str.strip_chars().str.strip_chars_start("'").str.to_lowercase()
        text = pl.select(pl.when(~text.is_in(MISSING)).then(text)).to_series()
        ungrouped = pl.when(text.str.contains(_GROUPED)).then(text.str.replace_all(r"\D", "")).otherwise(text)
        rest = pl.select(pl.when(times.is_null()).then(ungrouped)).to_series()
        rest = rest.str.replace(
            r"^(19\d\d|2[01]\d\d)([01]\d)([0-3]\d)(?:([0-2]\d{5}(?:\.\d+)?)$|$|[\st_-])", "$1-$2-$3 $4"
        )
        times = times.fill_null(_from_numbers(rest, clock, warnings)).fill_null(_from_dates(rest, clock, warnings))
    times = pl.select(pl.when(times.is_between(0, _LAST_MS)).then(times)).to_series()
    return times.gather(runs), (times.is_null() & text.is_not_null()).gather(runs)


def _from_numbers(text: pl.Series, clock: Clock, warnings: list[str]) -> pl.Series:
    """Seconds, or thousandths, millionths or billionths of them, since the epoch; or a spreadsheet's days."""
    text = pl.select(pl.when(text.str.contains(r"^\d[\d,.]*(e\+?\d+)?$")).then(text)).to_series()
    count = to_numbers(text)[0]
    step = count.drop_nulls().unique().sort().diff().median()
    if count.null_count() < len(count) and count.is_between(36_526, 73_050).all() and (step or 0) < 0.01:  # type: ignore[operator]
        local = ((count - _SPREADSHEET_EPOCH_DAYS) * _DAY_MS).round().cast(pl.Int64)
        return _from_local(local, clock, warnings)
    if (step or 0) >= _UPTIME_STEP_MS and (count < _BEFORE_LTE_S).all():  # type: ignore[operator]
        warnings.append(
            "The times are small numbers, far apart, and were read as seconds. If they count milliseconds since the "
            "device started, divide them by 1000."
        )
    scale = pl.when(count < 1e11).then(1e3).when(count < 1e14).then(1.0).when(count < 1e17).then(1e-3).otherwise(1e-6)
    return pl.select((scale * count).round().cast(pl.Int64, strict=False)).to_series()


def _from_dates(text: pl.Series, clock: Clock, warnings: list[str]) -> pl.Series:
    tidy = text.str.strip_chars()
    if tidy.str.contains("[a-z]{3}").any():
        tidy = (
            tidy.str.replace(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,\s]+", "")
            .str.replace(rf"({'|'.join(_MONTHS)})[a-z]*", "$1")
            .str.replace(r"(\d)(st|nd|rd|th)\b", "$1")
        )
    parts = tidy.str.extract_groups(_DATE + _CLOCK).struct.unnest()
    hour, minute, second, hours, minutes = (
        pl.col(name).cast(pl.Int64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "p"))
    fraction = pl.col("fraction").str.pad_end(3, "0").str.head(3).cast(pl.Int64, strict=False).fill_null(0)
    of_day = pl.when(hour < 24, minute < 60, second < 61).then(((hour * 60 + minute) * 60 + second) * 1000 + fraction)
    offset = (hours * 60 + minutes) * pl.when(pl.col("sign") == "-").then(-60_000).otherwise(60_000)
    written = pl.lit(_days(parts, text, clock.date_order)) * _DAY_MS + of_day
    zoned = pl.col("utc").is_not_null() | pl.col("sign").is_not_null()
    times = parts.select(zoned=pl.when(zoned).then(written - offset), local=pl.when(~zoned).then(written))
    return times["zoned"].fill_null(_from_local(times["local"], clock, warnings))


def _days(parts: pl.DataFrame, text: pl.Series, date_order: str | None) -> pl.Series:
    """Days since the epoch. 01/02/2024 is read only if the file's other dates, or the user, settle the order."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")

    def date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
        year = pl.when(year.str.len_chars() == 2).then("20" + year).otherwise(year)
        iso = pl.concat_str(year, month.replace(_MONTHS), day, separator="-")
        return iso.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)

    plain = (
        pl.when(a.str.len_chars() == 4)
        .then(date(a, b, c))
        .when(a.is_in(list(_MONTHS)))
        .then(date(c, a, b))
        .when(b.is_in(list(_MONTHS)) | ((pl.col("mark") == ".") & (date_order is None)))
        .then(date(c, b, a))
    )
    days = parts.select(dmy=plain.fill_null(date(c, b, a)), mdy=plain.fill_null(date(c, a, b)))
    dmy, mdy = days["dmy"], days["mdy"]
    if date_order is None and dmy.null_count() == mdy.null_count() and (differ := dmy.ne_missing(mdy)).any():
        raise UnreadableError(
            f"The time {text.filter(differ)[0]!r} could have the day or the month first. Write dates as 2026-05-04, "
            'or upload with columns={"date_order": "dmy"} or "mdy".'
        )
    return days[date_order or ("dmy" if dmy.null_count() <= mdy.null_count() else "mdy")]


def _from_local(local: pl.Series, clock: Clock, warnings: list[str]) -> pl.Series:
    if local.null_count() == len(local):
        return local
    if clock.timezone is None:
        warnings.append(NO_ZONE)
        return local
    # In the hour that autumn repeats, the second pass begins where the clock steps back.
    stepped_back = (local.forward_fill().diff() < -1_800_000).fill_null(False).cum_sum() > 0
    ambiguous = pl.when(stepped_back).then(pl.lit("latest")).otherwise(pl.lit("earliest"))
    zoned = (
        pl.lit(local)
        .cast(pl.Datetime("ms"))
        .dt.replace_time_zone(clock.timezone, ambiguous=ambiguous, non_existent="null")
    )
    return pl.select(zoned.dt.epoch("ms")).to_series()
