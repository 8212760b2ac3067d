"""Any table whose columns have common names or are named by the user: a row a reading, or numbered neighbours."""

import re
from collections.abc import Mapping

import polars as pl

from app.formats.errors import UnreadableError
from app.formats.limits import MAX_CELLS_IN_SCAN
from app.formats.native import with_modem_cells
from app.formats.shapes import one_row_a_slot, with_eci, with_operator, with_serving
from app.formats.spellings import to_numbers
from app.formats.table import Table, plain_name
from app.formats.values import ANY_RADIO

# Plain names, the most trusted first.
SCAN_NAMES = {
    "track": "track trackid trackname trip tripid session sessionid route run",
    "time": "time timestamp datetime measuredat utc utctime timeutc gpstime devicetime systime unixtime epoch ts",
    "date": "date day",
    "lat": "lat latitude gpslat gpslatitude latdeg",
    "lon": "lon longitude lng long gpslon gpslng gpslongitude londeg",
    "accuracy": "accuracy accuracym acc gpsaccuracy horizontalaccuracy horacc locationaccuracy",
    "scan": "scan scanid",
    "device": "deviceid imei device",
    "modem": "modem",
    "plmn": "plmn mccmnc",
}
CELL_NAMES = {
    "radio": "radio radiotype rat tech technology networktech networktype nettype act",
    "mcc": "mcc mobilecountrycode",
    "mnc": "mnc mobilenetworkcode",
    "tac": "tac trackingareacode lactac lac",
    "earfcn": "earfcn dlearfcn earfcndl arfcn channel",
    "pci": "pci physicalcellid physicalcellidentity physcellid pcid pscpci pcipscbsic psc",
    "eci": "eci longcid xci rawcellid cellid cellidentity ci cid",
    "enb": "enb enbid enodeb enodebid nodeid node",
    "serving": "serving servingcell isserving registered isregistered",
    "neighbour": "neighbour neighbor neighbouring neighboring isneighbour isneighbor",
    "rsrp": "rsrp rsrpdbm rsrprscp",
    "signal": "signal signaldbm dbm level signalstrength",
    "rsrq": "rsrq rsrqdb rsrqecio qual",
    "rssi": "rssi rssidbm",
    "sinr": "sinr sinrdb snr rssnr",
    "ta": "ta timingadvance",
    "asu": "asu",
}
_PERHAPS_RADIO = ("type", "celltype", "network", "system", "mode")  # taken only if they hold radio types
_PERHAPS_SECTOR = ("cellid", "ci", "cid")  # without its eNB, a sector number is shared by many cells
_FIELDS = {name: ours for ours, names in CELL_NAMES.items() for name in names.split()}
_NEIGHBOUR = r"(?:n|nb|nc|nbr|ncell|neigh|neighbou?r(?:ing)?(?:cell)?|cell)??"
_FIELD, _SLOT = f"(?P<field>{'|'.join(_FIELDS)})", r"(?P<slot>[0-9]{1,2})"
_NUMBER_FIRST, _NUMBER_LAST = re.compile(_NEIGHBOUR + _SLOT + _FIELD), re.compile(_NEIGHBOUR + _FIELD + _SLOT)
_SERVING = r"(?:lte|serving(?:cell)?|serv|scell|pcell|s)"


def find_columns(table: Table, mapping: Mapping[str, str]) -> dict[str, str]:
    """{our name: header}. A numbered neighbour's column is named like `rsrp:2`. The user's mapping comes first."""
    found = {}
    unprefixed = {
        re.sub(rf"^{_SERVING}(?=pci|eci|ci|rs|earfcn|sinr|cellid)|serving$", "", name): name for name in table.names
    }
    taken = set(map(plain_name, mapping.values()))
    for ours, names in (SCAN_NAMES | CELL_NAMES).items():
        matches = [name if name in table.names else unprefixed.get(name) for name in names.split()]
        if match := next((name for name in matches if name and name not in taken), None):
            found[ours] = match
    if table.has("xci", "system"):  # G-MoN Pro numbers the generations
        found["radio"] = "system"
    for name in table.names:
        if name not in taken and (numbered := _numbered(name)):
            found.setdefault(numbered, name)
    return {ours: header for ours, header in (found | dict(mapping)).items() if header}


def _numbered(name: str) -> str | None:
    """`n2rsrp`, `neighbourrsrp2` and `rsrp2` all give `rsrp:2`."""
    parts = _NUMBER_FIRST.fullmatch(name) or _NUMBER_LAST.fullmatch(name)
    return parts and f"{_FIELDS[parts['field']]}:{int(parts['slot'])}"


def missing(table: Table, mapping: Mapping[str, str], *, positions: bool) -> list[str]:
    found = {name.partition(":")[0] for name, header in find_columns(table, mapping).items() if table.has(header)}
    lacking = [name for name in ("lat", "lon") if positions and name not in found]
    return lacking + ([] if found & {"pci", "eci", "modem"} else ["pci or eci"])


def check_mapping(mapping: Mapping[str, str]) -> None:
    for ours, header in mapping.items():
        name, _, slot = ours.partition(":")
        known = (
            name in CELL_NAMES and re.fullmatch(r"[1-9]?\d", slot, re.ASCII)
            if slot
            else ours in SCAN_NAMES | CELL_NAMES
        )
        if not known or not isinstance(header, str):
            raise UnreadableError(
                f'`columns` cannot map {ours[:40]!r}. Write it as {{"lat": "the file\'s header"}}, with keys from: '
                f"{', '.join(SCAN_NAMES | CELL_NAMES)}. Number a neighbour's as in `pci:1`."
            )


def read(table: Table, mapping: Mapping[str, str] | None = None) -> pl.DataFrame:
    if absent := [header for header in (mapping or {}).values() if header and not table.has(header)]:
        raise UnreadableError(
            f"`columns` names {absent[0][:40]!r}, which is not in the header on line {table.header_line}."
        )
    columns = find_columns(table, mapping or {})
    if "rsrp" in columns and "signal" not in (mapping or {}):
        columns.pop("signal", None)  # a `level` beside an RSRP may be a building's
    rows = table.read(columns | {f"perhaps {name}": name for name in _PERHAPS_RADIO})
    for column in rows.select(pl.selectors.starts_with("perhaps ")):
        if "radio" not in rows and "radio" not in (mapping or {}) and column.unique().str.contains(ANY_RADIO).any():
            rows = rows.with_columns(radio=column)
    if "date" in rows and (mapping or {}).get("time") != "":
        rows = _with_date(rows)
    if "device" in rows and "track" not in rows and rows["device"].drop_nulls().n_unique() > 1:
        rows = rows.with_columns(track=pl.format("device {}", pl.col("device").rank("dense")))  # never its IMEI
    if "plmn" in rows and "mcc" not in rows:
        rows = with_operator(rows)
    if "modem" in rows and "pci" not in rows and "eci" not in rows:
        return with_modem_cells(rows.with_columns(scan="line"))
    if "neighbour" in rows and "serving" not in rows:
        rows = with_serving(rows)
    if "enb" in rows and "eci" in rows:
        rows = with_eci(rows)
    elif columns.get("eci") in _PERHAPS_SECTOR and "pci" in rows and (to_numbers(rows["eci"])[0] < 256).all():
        rows = rows.drop("eci")
    slots = sorted({int(name.partition(":")[2]) for name in columns if name.startswith(("pci:", "eci:"))})
    return one_row_a_slot(rows, slots[:MAX_CELLS_IN_SCAN]) if slots else rows


def _with_date(rows: pl.DataFrame) -> pl.DataFrame:
    if "time" not in rows:
        return rows.with_columns(time="date")
    # A workbook gives a lone date a midnight, and a lone time of day a date in 1899.
    date = pl.col("date").str.strip_chars().str.replace(r"[ T]00:00:00(\.0+)?$", "")
    time = pl.col("time").str.strip_chars().str.replace(r"^1899-12-3\d ", "")
    return rows.with_columns(time=pl.when(time.str.contains(r"^\d\d?:\d\d")).then(date + " " + time).otherwise(time))
