"""Simulated readings, written as each app writes its log."""

import io
import zipfile
from collections.abc import Callable
from functools import cache

import polars as pl

from models.simulator import csv_bytes, simulate

CAMPUS_READINGS = 40_000  # A little under what the simulator gives for each campus.
SIGCAP_SCANS = 15_000  # It writes a file a scan, and a zip may hold only so many.

Writer = Callable[[pl.DataFrame], bytes]

TIME = pl.col("time").str.to_datetime("%FT%TZ")
MS = TIME.dt.epoch("ms")
LTE = pl.lit("LTE")
NODE, SECTOR = pl.col("eci") // 256, pl.col("eci") % 256
SERVING = pl.col("serving") == 1


@cache
def survey_csv(readings: int) -> bytes:
    csv = csv_bytes(simulate(scale=max(1, readings / CAMPUS_READINGS)))
    return b"\n".join(csv.split(b"\n", readings + 1)[: readings + 1])


def _table(names: str, *, separator: str = ",", header: bool = True, **made: pl.Expr) -> Writer:
    """Each of `names` is `theirs=ours`, or a name that both use, or the name of one of the columns `made`."""
    pairs = [(name.partition("=")[0], name.rpartition("=")[2]) for name in names.split()]
    columns = [made.get(ours, pl.col(ours)).alias(theirs) for theirs, ours in pairs]
    return lambda rows: rows.select(columns).write_csv(separator=separator, include_header=header).encode()


def _scans(rows: pl.DataFrame, *cell: str | pl.Expr, **named: str | pl.Expr) -> pl.DataFrame:
    cells = rows.with_columns(cells=pl.struct(*cell, schema=None, eager=False, **named))
    return cells.group_by("track", "time", "lat", "lon", maintain_order=True).agg("cells")


def _native_json(rows: pl.DataFrame) -> bytes:
    scans = _scans(rows, pl.exclude("track", "time", "lat", "lon", "serving"), SERVING)
    return b'{"scans":%b}' % scans.write_json().encode()


def _geosubmit(rows: pl.DataFrame) -> bytes:
    names = {"cellId": "eci", "primaryScramblingCode": "pci", "arfcn": "earfcn", "signalStrength": "rsrp"}
    items = _scans(rows, "serving", radioType=pl.lit("lte"), **names).select(
        timestamp=MS, position=pl.struct(latitude="lat", longitude="lon"), cellTowers="cells"
    )
    return b'{"items":%b}' % items.write_json().encode()


def _cellular_z_json(rows: pl.DataFrame) -> bytes:
    cells = pl.col("cells").list
    scans = _scans(rows, "earfcn", "pci", "eci", "rsrp", "rsrq", "rssi", "sinr", type=LTE).select(
        TIME.dt.strftime("%Y%m%d %T"), latitude="lat", longitude="lon", cell=cells.first(), ncells=cells.slice(1)
    )
    return scans.write_json().encode()


def _sigcap(rows: pl.DataFrame) -> bytes:
    scans = _scans(rows, "earfcn", "pci", "rsrp", "rsrq", "rssi", ci="eci", registered=SERVING).head(SIGCAP_SCANS)
    scans = scans.select(datetimeIso="time", location=pl.struct(latitude="lat", longitude="lon"), cell_info="cells")
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for index, scan in enumerate(scans.write_ndjson().splitlines()):
            archive.writestr(f"{index}.txt", scan)
    return content.getvalue()


def _workbook(rows: pl.DataFrame) -> bytes:
    content = io.BytesIO()
    rows.write_excel(content)
    return content.getvalue()


def native_csv(rows: pl.DataFrame) -> bytes:
    return rows.write_csv().encode()


# From the rows of native CSV to a file. A label begins with the name of its format.
WITH_NEIGHBOURS: dict[str, Writer] = {
    "native-json": _native_json,
    "native-csv as .xlsx": _workbook,
    "table": _table("Time=time Latitude=lat Longitude=lon EARFCN=earfcn PCI=pci RSRP=rsrp RSRQ=rsrq", separator=";"),
    "geosubmit": _geosubmit,
    "cellular-z-json": _cellular_z_json,
    "sigcap": _sigcap,
    "network-survey": _table(
        "deviceTime=time latitude=lat longitude=lon missionId=track groupNumber mcc mnc eci earfcn pci rsrp rsrq ta "
        "servingCell signalStrength=rssi snr=sinr",
        groupNumber=pl.col("time").rle_id(),
        servingCell=SERVING,
    ),
    "neostumbler": _table(
        "timestamp latitude=lat longitude=lon locationAccuracy locationAge=age cellId=eci radioType mcc mnc psc=pci "
        "signalStrength=rssi asu arfcn=earfcn cellScanAge=age",
        timestamp=MS,
        locationAccuracy=pl.lit(4),
        age=pl.lit(200),
        radioType=LTE,
        asu=pl.col("rsrp") + 140,
    ),
}
SERVING_ONLY: dict[str, Writer] = {
    "cellular-z": _table(
        "TIME LATITUDE=lat LONGITUDE=lon TYPE PCI=pci ECI=eci EARFCN=earfcn RSSI=rssi RSRP=rsrp RSRQ=rsrq SINR=sinr "
        "BAND_WIDTH",
        BAND_WIDTH=pl.lit(10),
        TIME=TIME.dt.strftime("%Y%m%d %T%.3f"),
        TYPE=LTE,
    ),
    "g-nettrack": _table(
        "Timestamp Longitude=lon Latitude=lat Node CellID NetworkTech Level=rsrp Qual=rsrq SNR=sinr LTERSSI=rssi "
        "ARFCN=earfcn PSC=pci TA=ta",
        separator="\t",
        Timestamp=TIME.dt.strftime("%Y.%m.%d_%H.%M.%S"),
        Node=NODE,
        CellID=SECTOR,
        NetworkTech=pl.lit("4G"),
    ),
    "tower-collector": _table(
        "mcc mnc cell_id=eci psc=pci dbm=rsrp ta lat lon measured_at=time net_type neighboring rsrp rsrq arfcn=earfcn",
        net_type=LTE,
        neighboring=~SERVING,
    ),
    "network-cell-info": _table(
        "radiotype=radio radio mcc mnc area cellid=eci unit=pci lat lon signal=rsrp time",
        radio=LTE,
        area=pl.lit(1),
        time=MS,
    ),
    "opencellid": _table(
        "mcc mnc lac cellid=eci lat lon signal=rsrp measured_at act ta pci", lac=pl.lit(1), measured_at=MS, act=LTE
    ),
    "netmonitor": _table(
        "sys_time tech node_id cid psc_pci=pci rssi=rsrp rsrq lat long=lon arfcn=earfcn",
        separator=";",
        sys_time=TIME.dt.strftime("%Y%m%d%H%M%S"),
        tech=LTE,
        node_id=NODE,
        cid=SECTOR,
    ),
    "cellmapper": _table(
        "lat lon altitude=one mcc mnc tac=one eci rsrp type subtype=type earfcn pci",
        header=False,
        one=pl.lit(1),
        type=LTE,
    ),
}
