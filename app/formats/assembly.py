"""From typed rows to scans and tracks, with an account of every row that is left out."""

from dataclasses import dataclass

import polars as pl

from app.formats import values as rules
from app.formats.errors import NoScansError
from app.formats.flags import find_flags
from app.formats.limits import MAX_CELLS_IN_SCAN
from app.formats.recordings import METRES_PER_DEGREE, join_overlaps
from app.formats.rows import REASONS, Reason, mark
from app.formats.tracks import in_track_order

READING_COLUMNS = ("mcc", "mnc", "tac", "earfcn", "pci", "eci", "serving", "rsrp", "rsrq", "rssi", "sinr", "ta")
EXAMPLE_LINES = 5
_VALUES = rules.STORED
_ONE_PLACE_M = 50
_CELL = pl.struct("earfcn", "pci", pl.when(pl.col("pci").is_nan()).then("eci")).hash()


@dataclass(frozen=True)
class ParsedSurvey:
    format: str
    scans: pl.DataFrame  # scan (the row's number), track, time (ms, UTC), lat, lon, accuracy, flag; by track and time
    readings: pl.DataFrame  # scan, then READING_COLUMNS; by scan
    tracks: int
    skipped: dict[str, int]
    skipped_lines: dict[str, list[int]]
    warnings: list[str]

    @property
    def flagged(self) -> dict[str, int]:
        return dict(self.scans["flag"].drop_nulls().value_counts().sort("flag").iter_rows())

    @property
    def cells(self) -> int:
        """Roughly: only a model's cell table tells apart the cells that share a channel and a PCI."""
        return self.readings.select("earfcn", "pci", pl.when(pl.col("pci").is_null()).then("eci")).n_unique()


def assemble(format: str, rows: pl.DataFrame, warnings: list[str], *, positions: bool) -> ParsedSurvey:
    """`rows` come from `to_rows`, with `file`, the number of their file in the upload."""
    rows = _without_coarse_times(rows, warnings)
    left_out: list[pl.DataFrame] = []

    def sift(rows: pl.DataFrame) -> pl.DataFrame:
        if rows["skip"].null_count() == len(rows):
            return rows
        left_out.append(rows.select("file", "line", "slot", "skip").drop_nulls("skip"))
        return rows.filter(pl.col("skip").is_null())

    rows = _with_shared_times(rows)
    if positions:
        rows = mark(_with_shared_positions(rows), pl.col("lat").is_null() | pl.col("lon").is_null(), "no_position")
    rows = sift(rows)
    if rows.is_empty():
        raise NoScansError(_nothing_usable(*_account(left_out, rows, []), warnings))
    rows = sift(_with_repeats_marked(_with_scan_numbers(rows)))
    rows = sift(mark(rows, pl.len().over("scan") > MAX_CELLS_IN_SCAN, "too_many_cells"))
    if rows.is_empty():
        raise NoScansError(_nothing_usable(*_account(left_out, rows, []), warnings))
    scans = rows.select("scan", "track", "time", "lat", "lon", "accuracy", survey="file").filter(
        pl.col("scan").is_first_distinct()
    )
    twins = _twins(scans, rows)
    repeated = pl.col("scan").is_in(twins.filter(~pl.col("twin").is_first_distinct())["scan"].implode())
    rows = sift(mark(rows, repeated, "repeated"))
    skipped, skipped_lines = _account(left_out, rows, warnings)

    scans, readings = in_track_order(join_overlaps(scans, twins).filter(~repeated), rows.select("scan", *_VALUES))
    readings = _to_stored_types(_without_false_rssi(readings, scans["label"], warnings))
    scans = _with_concurrent_tracks_named(scans.with_columns(find_flags(scans, readings)))
    tracks = scans.filter(pl.col("flag").ne_missing("jump"))["label"].n_unique()
    scans = scans.drop("survey", "label")
    return ParsedSurvey(format, scans, readings, tracks, skipped, skipped_lines, list(dict.fromkeys(warnings)))


def _without_coarse_times(rows: pl.DataFrame, warnings: list[str]) -> pl.DataFrame:
    """A spreadsheet rounds times to the minute or to 1.71775E+12, or a clock stops. The rows' order then says more."""
    time = rows["time"]
    if time.count() and (time.min() == time.max() or (time % 60_000 == 0).all() or (time % 10**6 == 0).all()):
        timed = rows.drop_nulls("time")
        if timed.n_unique(["track", "time", "lat", "lon"]) >= 3 * timed.n_unique(["track", "time"]):
            warnings.append(
                "The times are all one, or rounded too far to tell scans apart, as a spreadsheet does, so the order "
                "of the rows was used instead. The app's own export gives a better model."
            )
            return rows.with_columns(time=pl.lit(None, pl.Int64))
    return rows


def _with_shared_times(rows: pl.DataFrame) -> pl.DataFrame:
    """A table may give a scan's track and time on its first row only, as merged cells of a spreadsheet do."""
    if rows["time"].null_count() in (0, len(rows)):
        return rows
    shared = ("file", "track", "time", "lat", "lon")
    above = (
        pl.when(pl.col("time").is_not_null() | (pl.col("serving") == 1)).then(pl.struct(shared)).forward_fill().struct
    )
    same = (pl.col(name).is_null() | (pl.col(name) == above[name]) for name in ("file", "track", "lat", "lon"))
    follows = pl.all_horizontal(pl.col("time", "scan", "skip").is_null(), above["time"].is_not_null(), *same)
    return rows.with_columns(
        pl.when(follows).then(above[name]).otherwise(name).alias(name) for name in ("track", "time")
    )


def _with_shared_positions(rows: pl.DataFrame) -> pl.DataFrame:
    """A table may give a scan's position on only one of its rows."""
    if not rows["lat"].null_count():
        return rows
    shared = pl.col("lat", "lon").first(ignore_nulls=True).over("file", "track", "time")
    lacking = (
        pl.col("lat").is_null() & pl.col("lon").is_null() & pl.col("time").is_not_null() & pl.col("scan").is_null()
    )
    return rows.with_columns(pl.when(lacking).then(shared).otherwise(pl.col("lat", "lon")))


def _with_scan_numbers(rows: pl.DataFrame) -> pl.DataFrame:
    """Rows that share track and time are one scan, unless they were plainly taken in different places."""
    keys = rows.with_columns(
        run=pl.struct("file", "track", "time", "lat", "lon").rle_id(),
    )
    heads = keys.select("file", "track", "time", "run").filter(pl.col("run").diff().fill_null(1) > 0).drop_nulls("time")
    scan = keys["run"] if heads.n_unique(["file", "track", "time"]) == len(heads) else _by_moment(keys)
    if rows["time"].null_count():
        scan = scan.zip_with(rows["time"].is_not_null(), _by_order(keys) + len(rows))
    return rows.with_columns(scan=scan)


def _by_moment(keys: pl.DataFrame) -> pl.Series:
    position = pl.col("lat", "lon")
    keys = keys.with_columns(cell=_CELL, moment=pl.col("run").min().over("file", "track", "time"))
    keys = keys.with_columns(place=pl.col("run").min().over("moment", "lat", "lon"))
    keys = keys.with_columns(
        position.max().over("moment") - position.min().over("moment"),
        moved=pl.col("place").min().over("moment", "cell") != pl.col("place"),  # one cell, heard in two places
    )
    apart = pl.col("moved").any().over("moment") | (pl.max_horizontal(position) * METRES_PER_DEGREE > _ONE_PLACE_M)
    return keys.select(pl.when(apart).then("place").otherwise("moment")).to_series()


def _by_order(keys: pl.DataFrame) -> pl.Series:
    """With neither time nor scan number, a scan ends where the position changes, or a cell or a serving cell recurs."""
    serves = (pl.col("serving") == 1).cast(pl.Int64)
    turn = pl.max_horizontal(pl.int_range(pl.len()).over("run", "cell"), serves.cum_sum().over("run") - 1)
    keys = keys.with_columns(cell=_CELL).with_columns(turn=turn)
    return keys.select(
        pl.struct("run", pl.col("scan").fill_null(pl.col("turn").cum_max().over("run"))).rle_id()
    ).to_series()


def _with_repeats_marked(rows: pl.DataFrame) -> pl.DataFrame:
    repeats, kept = rules.find_repeats([rows[name].to_numpy() for name in _VALUES], rows["scan"].to_numpy())
    if not repeats.size:
        return rows
    values = rows.select(_VALUES).to_numpy(writable=True)
    rules.fill_from_repeats(values, repeats, kept)
    merged = rows.with_columns(pl.Series(name, values[:, column]) for column, name in enumerate(_VALUES))
    return mark(merged, pl.int_range(pl.len()).is_in(pl.Series(repeats).implode()), "repeated")


def _twins(scans: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """The scans that share time and place with another, and `twin`: a digest of their whole content."""
    where = ("time", "lat", "lon")
    alike = scans.drop_nulls("lat").filter(pl.struct(where).hash().is_duplicated())
    theirs = rows.filter(pl.col("scan").is_in(alike["scan"].implode()))
    content = theirs.select("scan", content=pl.struct(_VALUES).hash() // 2**8).group_by("scan").sum()
    return alike.join(content, on="scan", maintain_order="left").with_columns(twin=pl.struct(*where, "content").hash())


def _without_false_rssi(readings: pl.DataFrame, labels: pl.Series, warnings: list[str]) -> pl.DataFrame:
    if readings["rssi"].is_nan().all():
        return readings
    columns = [readings[name].to_numpy(writable=name == "rssi") for name in _VALUES]
    if rules.drop_false_rssi(columns, labels.gather(readings["scan"]).to_numpy()):
        warnings.append("RSSI was ignored in tracks where it does not lie well above RSRP, as a true RSSI does.")
    return readings.with_columns(rssi=columns[_VALUES.index("rssi")])


def _to_stored_types(readings: pl.DataFrame) -> pl.DataFrame:
    known = readings.select("scan", pl.col(READING_COLUMNS).fill_nan(None))
    return known.with_columns(pl.col(rules.WHOLE_NUMBERS).round().cast(pl.Int32), pl.col("serving") > 0)


def _with_concurrent_tracks_named(scans: pl.DataFrame) -> pl.DataFrame:
    """Files of one zip that were recorded at once, under one name or none, need names to stay apart once stored."""
    if scans["survey"].n_unique() == 1:
        return scans
    spans = scans.group_by("label", "track").agg(start=pl.col("time").min(), end=pl.col("time").max()).sort("label")
    late = spans.filter(pl.col("start") < pl.col("end").cum_max().shift().over("track"))["label"]
    name = pl.format("{} ({})", pl.col("track").fill_null("track"), pl.col("label") + 1)
    return scans.with_columns(track=pl.when(pl.col("label").is_in(late.implode())).then(name).otherwise("track"))


def _account(
    left_out: list[pl.DataFrame], kept: pl.DataFrame, warnings: list[str]
) -> tuple[dict[str, int], dict[str, list[int]]]:
    """Counts and example lines by reason. A line of several cells is skipped only if none of them is kept."""
    if not left_out:
        return {}, {}
    skipped = pl.concat(left_out).sort("file", "line", "slot")
    slots = skipped.drop_nulls("slot")
    lines = kept.select("file", "line")
    partial = slots.join(lines, on=["file", "line"], how="semi").filter(pl.col("skip") != pl.lit("repeated", Reason))
    for reason, count in partial["skip"].value_counts().sort("skip").iter_rows():
        warnings.append(f"Left out {count:,} cells with {REASONS[reason]}, on lines whose other cells were kept.")
    # A line's reason is that of the cell that got furthest.
    whole = (
        slots.join(lines, on=["file", "line"], how="anti")
        .group_by("file", "line")
        .agg(pl.col("slot").min(), pl.col("skip").max())
    )
    counts = (
        pl.concat([skipped.filter(pl.col("slot").is_null()), whole])
        .group_by("skip")
        .agg(pl.len(), pl.col("line").unique().sort().head(EXAMPLE_LINES))
        .sort("skip")
    )
    return {reason: count for reason, count, _ in counts.iter_rows()}, dict(counts.select("skip", "line").iter_rows())


def _nothing_usable(skipped: dict[str, int], lines: dict[str, list[int]], warnings: list[str]) -> str:
    causes = "; ".join(
        f"{count:,} with {REASONS[reason]} (first: {lines[reason][0]})" for reason, count in skipped.items()
    )
    summary = f"The file has no usable scan. Its rows: {causes}." if causes else "The file has a header and no rows."
    return " ".join([summary, *warnings[:3]])
