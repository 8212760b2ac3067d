"""One made-up walk of three scans, written out as each app would write it."""

import io
import json
import zipfile
from datetime import UTC, datetime, timedelta

import polars as pl

UNAVAILABLE = 2147483647
START = datetime(2026, 5, 14, 10, 0, 0, tzinfo=UTC)
MCC, MNC, TAC, ENB, SECTOR = 262, 1, 4711, 54016, 26
ECI = ENB * 256 + SECTOR


def walk():
    for step in range(3):
        serving = {"earfcn": 1300, "pci": 452, "eci": ECI, "serving": True}
        serving |= {"rsrp": -98 + step, "rsrq": -10, "rssi": -71, "sinr": 4.5, "ta": 9}
        neighbour = {"earfcn": 6300, "pci": 0, "serving": False, "rsrp": -105 - step, "rsrq": -14}
        yield START + timedelta(seconds=2 * step), round(51.49033 + step / 1e5, 6), 7.41229, serving, neighbour


def expected(*fields, neighbours=True):
    """The walk's readings, as `rows_of` gives them."""
    return [
        tuple(({"time": ms(time), "lat": lat, "lon": lon} | cell).get(field) for field in fields)
        for time, lat, lon, *cells in walk()
        for cell in cells[: 2 if neighbours else 1]
    ]


def rows_of(survey, *fields):
    rows = survey.scans.join(survey.readings, on="scan", maintain_order="left_right")
    return rows.select(fields or pl.all()).rows()


def ms(time):
    return round(time.timestamp() * 1000)


def iso(time):
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def table(header, rows, separator=",", quote="", end="\n"):
    """`rows` are dicts by header name; what a row lacks is empty."""
    names = header.split(",")
    lines = [names, *([row.get(name, "") for name in names] for row in rows)]
    return "".join(separator.join(f"{quote}{field}{quote}" for field in line) + end for line in lines)


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def native_csv():
    rows = [
        cell | {"track": "1", "time": iso(time), "lat": lat, "lon": lon, "serving": int(cell["serving"])}
        for time, lat, lon, *cells in walk()
        for cell in cells
    ]
    return table("track,time,lat,lon,earfcn,pci,eci,serving,rsrp,rsrq,rssi,sinr,ta", rows)


def native_json():
    scans = [
        {"track": 1, "time": iso(time), "lat": lat, "lon": lon, "cells": cells} for time, lat, lon, *cells in walk()
    ]
    return json.dumps({"scans": scans})


def cellular_z():
    header = (
        "TIME,LATITUDE,LONGITUDE,TYPE,NR-PCI,NR-CI,SS-RSRP,TAC,PCI,ECI,EARFCN,BAND_WIDTH,RSSI,RSRP,RSRQ,SINR,CI,ARFCN"
    )
    rows = [{"TIME": "20260514 09:59:58.192", "TYPE": "NONE"}]
    for time, lat, lon, cell, _ in walk():
        rows.append({name.upper(): value for name, value in cell.items()})
        rows[-1] |= {"TIME": f"{time:%Y%m%d %H:%M:%S}.000", "LATITUDE": lat, "LONGITUDE": lon, "TYPE": "LTE"}
    rows[2] |= {"TYPE": "NR", "NR-PCI": 801, "SS-RSRP": -70}
    rows.append({"TIME": "20260514 10:00:09.000", "LATITUDE": 51.5, "LONGITUDE": 7.4, "TYPE": "NR", "NR-PCI": 80})
    return table(header, rows, quote='"', end="\r\n")


def cellular_z_json():
    return json.dumps(
        [
            {"time": f"{time:%Y%m%d %H:%M:%S}", "latitude": str(lat), "longitude": str(lon), "imei": "490154203237518"}
            | {"mcc": "262", "mnc": "01", "cell": {"type": "LTE", **serving}}
            | {"ncells": [{"type": "LTE", **neighbour}, {"type": "LTE", "rsrp": -120}, {"type": "NR", "nr_pci": 7}]}
            for time, lat, lon, serving, neighbour in walk()
        ]
    )


G_NETTRACK = "Timestamp,Longitude,Latitude,Operator,Node,CellID,LAC,NetworkTech,Level,Qual,SNR,LTERSSI,ARFCN,PSC,TA"
G_NETTRACK_WIDE = G_NETTRACK + ",Accuracy,Location,IP,IMEI,RAWCELLID"
G_NETTRACK_WIDE += "".join(f",SecondCell_{name}" for name in ("NODE", "CELLID", "RSRP", "RSRQ", "SNR", "PSC", "ARFCN"))
G_NETTRACK_WIDE += "".join(f",NTech{n},NCellid{n},NCell{n},NARFCN{n},NRxLev{n},NQual{n}" for n in range(1, 19))


def g_nettrack_rows():
    return [
        {"Timestamp": f"{time:%Y.%m.%d_%H.%M.%S}", "Longitude": lon, "Latitude": lat, "Operator": "26201", "Node": ENB}
        | {"CellID": SECTOR, "LAC": TAC, "NetworkTech": "4G", "Level": cell["rsrp"], "Qual": -10, "SNR": 4.5}
        | {"LTERSSI": -71, "ARFCN": 1300, "PSC": 452, "TA": 9, "Location": "G", "IP": "192.0.2.1", "RAWCELLID": ECI}
        | {"IMEI": "490154203237518", "NTech2": "4G", "NCellid2": "0-0", "NCell2": 0, "NARFCN2": 6300}
        | {"NRxLev2": neighbour["rsrp"], "NQual2": -14, "NTech3": "2G", "NCell3": "7fffffff2", "NRxLev3": -80}
        for time, lat, lon, cell, neighbour in walk()
    ]


def g_nettrack():
    """Rows that stop short, a row with a debug dump, and a second header."""
    header, first, second, third = table(G_NETTRACK_WIDE, g_nettrack_rows(), "\t").splitlines()
    return "\r\n".join([header, first.rstrip(), second + '\t\tSIM1:"x;206', header, third, ""])


def g_nettrack_narrow():
    header, *rows = table(G_NETTRACK, g_nettrack_rows(), "\t").splitlines()
    return header + "\n" + "".join(f"{row}\t\n" for row in rows)


def network_survey():
    header = "deviceTime,latitude,longitude,accuracy,missionId,recordNumber,groupNumber,mcc,mnc,tac,eci,earfcn,pci,"
    header += "rsrp,rsrq,ta,servingCell,signalStrength,snr,deviceSerialNumber"
    rows = [
        cell
        | {"deviceTime": f"2026-05-14T12:00:0{2 * group}.00{3 * index}+02:00", "groupNumber": group}
        | {"latitude": f'"{lat}"'.replace(".", ","), "longitude": f'"{lon}"'.replace(".", ",")}
        | {"missionId": "NS 490154203237518 20260514", "deviceSerialNumber": "490154203237518"}
        | {"servingCell": str(cell["serving"]).lower(), "signalStrength": cell.get("rssi", "")}
        | {"snr": cell.get("sinr", ""), "rsrp": float(cell["rsrp"])}
        for group, (_, lat, lon, *cells) in enumerate(walk())
        for index, cell in enumerate(cells)
    ]
    rows.append(
        rows[0] | {"groupNumber": 9, "deviceTime": "2026-05-14T12:00:09+02:00", "latitude": 0.0, "longitude": 0.0}
    )
    return "# Created by Network Survey version=1.28\n# CSV Version=0.3.0\n" + table(header, rows, end="\r\n")


def tower_collector():
    header = (
        "mcc,mnc,lac,cell_id,short_cell_id,psc,asu,dbm,ta,lat,lon,accuracy,measured_at,net_type,neighboring,device,"
    )
    header += "rsrp,rsrq,rssi,rssnr,arfcn"
    rows = [
        cell
        | {"mcc": MCC, "mnc": MNC, "lac": TAC, "cell_id": ECI, "short_cell_id": SECTOR, "psc": 452, "arfcn": 1300}
        | {"asu": cell["rsrp"] + 140, "dbm": cell["rsrp"], "lat": lat, "lon": lon, "measured_at": f'"{iso(time)}"'}
        | {"net_type": '"LTE"', "neighboring": "false", "device": '"A phone"', "rssnr": 4.5}
        for time, lat, lon, cell, _ in walk()
    ]
    rows.append(rows[-1] | {"net_type": '"WCDMA"', "psc": 17, "cell_id": 99001})
    return table(header, rows, end="\r\n")


def opencellid(asu=False):
    rows = [
        {"mcc": MCC, "mnc": MNC, "tac": TAC, "cellid": ECI, "lat": lat, "lon": lon, "signal": cell["rsrp"] + 140 * asu}
        | {"measured_at": ms(time), "rating": 4.2, "act": "LTE+", "ta": 9, "pci": 452}
        for time, lat, lon, cell, _ in walk()
    ]
    return table("mcc,mnc,lac,cellid,lat,lon,signal,measured_at,rating,speed,direction,act,ta,psc,tac,pci", rows)


def network_cell_info():
    rows = [
        {"sim": 2, "radiotype": "LTE", "radio": "LTE", "mcc": MCC, "mnc": MNC, "area": TAC, "cellid": ECI, "unit": 452}
        | {"lat": lat, "lon": lon, "signal": cell["rsrp"], "acc": 3, "time": ms(time)}
        for time, lat, lon, cell, _ in walk()
    ]
    return table("sim,radiotype,radio,mcc,mnc,area,cellid,unit,lat,lon,signal,extra,acc,time,speed,device", rows)


def netmonitor():
    rows = [
        {
            "sys_time": f"{time:%Y%m%d%H%M%S}",
            "tech": "LTE",
            "lac_tac": TAC,
            "node_id": ENB,
            "cid": SECTOR,
            "psc_pci": 452,
        }
        | {"rssi": cell["rsrp"], "rsrq": -10, "rssnr": 45, "accuracy": 5, "lat": lat, "long": lon, "arfcn": 1300}
        for time, lat, lon, cell, _ in walk()
    ]
    rows.append(rows[0] | {"sys_time": "20260514100009", "lat": -1, "long": -1, "accuracy": -1, "rssnr": UNAVAILABLE})
    return table("sys_time,tech,lac_tac,node_id,cid,psc_pci,rssi,rsrq,rssnr,accuracy,lat,long,arfcn,", rows, ";")


def cellmapper():
    rows = [
        f"{lat},{lon},207,{MCC},{MNC},{TAC},{ECI},{cell['rsrp']},LTE,LTE-A,1300,452\n"
        for _, lat, lon, cell, _ in walk()
    ]
    return "".join([rows[0], *rows, f"51.5,7.4,207,{MCC},{MNC},{TAC},2201,-75,GSM,EDGE\n"])


def sigcap():
    files = {"empty.txt": json.dumps({"datetimeIso": "2026-05-14T05:00:09.000-0500", "cell_info": []})}
    for time, lat, lon, *cells in walk():
        found = [
            cell
            | {"ci": cell.get("eci", UNAVAILABLE), "rssi": cell.get("rssi", UNAVAILABLE), "registered": cell["serving"]}
            | {"rssnr": cell.get("sinr", UNAVAILABLE), "timing": cell.get("ta", UNAVAILABLE)}
            for cell in cells
        ]
        scan = {"datetimeIso": f"2026-05-14T05:00:{time:%S}.000-0500", "cell_info": found, "wifi_info": []}
        files[f"logs/{time:%S}.txt"] = json.dumps(
            scan | {"location": {"latitude": lat, "longitude": lon, "hor_acc": 9}}
        )
    return zipped(files)


def tower(cell, neostumbler):
    found = {"radioType": "lte", "primaryScramblingCode": cell["pci"], "arfcn": cell["earfcn"]}
    found |= {"serving": int(cell["serving"]), "cellId": cell.get("eci"), "timingAdvance": cell.get("ta")}
    if neostumbler:
        return found | {"asu": cell["rsrp"] + 140, "signalStrength": cell.get("rssi"), "mobileCountryCodeStr": "262"}
    return found | {"signalStrength": cell["rsrp"]}


def geosubmit(neostumbler=False):
    items = [
        {"timestamp": ms(time), "position": {"latitude": lat, "longitude": lon, "accuracy": 4, "source": "gps"}}
        | {"cellTowers": [tower(cell, neostumbler) for cell in cells]}
        for time, lat, lon, *cells in walk()
    ]
    return json.dumps({"items": items})


def neostumbler():
    header = (
        "timestamp,latitude,longitude,locationAccuracy,locationAge,cellId,radioType,mcc,mnc,lac,psc,signalStrength,"
    )
    rows = [
        {"timestamp": ms(time), "latitude": lat, "longitude": lon, "locationAge": 200, "cellId": cell.get("eci", "")}
        | {"radioType": "lte", "psc": cell["pci"], "signalStrength": cell.get("rssi", ""), "asu": cell["rsrp"] + 140}
        | {"arfcn": cell["earfcn"], "cellScanAge": 900}
        for time, lat, lon, *cells in walk()
        for cell in cells
    ]
    rows.append(rows[-1] | {"psc": 33, "cellScanAge": 240_000})
    wifis = "timestamp,latitude,longitude,macAddress,signalStrength\n1778752800000,51.49,7.41,00:00:5e:00:53:01,-60\n"
    return zipped({"cells.csv": table(header + "asu,arfcn,cellScanAge", rows), "wifis.csv": wifis})


def numbered_neighbours():
    rows = [
        {"Date": f"{time:%d.%m.%Y}", "Time": f"{time:%H:%M:%S}", "GPS Latitude": lat, "GPS Longitude": lon, "eNB": ENB}
        | {"Cell ID": SECTOR, "DL EARFCN": 1300, "Serving PCI": 452, "RSRP (dBm)": cell["rsrp"], "N1_PCI": 0}
        | {"N1_EARFCN": 6300, "N1_RSRP": neighbour["rsrp"], "N2_PCI": "n/a"}
        for time, lat, lon, cell, neighbour in walk()
    ]
    return table(",".join(rows[0]), rows, "\t")


_PLACE = ("time", "lat", "lon", "pci", "eci", "rsrp")
_ALL = (*_PLACE, "earfcn", "serving", "rsrq", "rssi", "sinr", "ta")
# content, format, the fields that it carries, whether it has the neighbour, and the rows that must be skipped
EXPORTS = {
    "native csv": (native_csv(), "native-csv", _ALL, True, {}),
    "native json": (native_json(), "native-json", _ALL, True, {}),
    "cellular-z": (cellular_z(), "cellular-z", _ALL[:-1], False, {"no_service": 1, "not_lte": 1}),
    "cellular-z json": (cellular_z_json(), "cellular-z-json", _ALL[:-1], True, {"no_cell_identity": 3, "not_lte": 3}),
    "g-nettrack": (g_nettrack(), "g-nettrack", _ALL, True, {}),
    "g-nettrack narrow": (g_nettrack_narrow(), "g-nettrack", _ALL, False, {}),
    "network survey": (network_survey(), "network-survey", _ALL, True, {"no_position": 1}),
    "tower collector": (tower_collector(), "tower-collector", _ALL, False, {"not_lte": 1}),
    "opencellid": (opencellid(), "opencellid", (*_PLACE, "serving", "ta"), False, {}),
    "opencellid in asu": (opencellid(asu=True), "opencellid", (*_PLACE, "serving", "ta"), False, {}),
    "network cell info": (network_cell_info(), "network-cell-info", (*_PLACE, "serving"), False, {}),
    "netmonitor": (netmonitor(), "netmonitor", (*_PLACE, "earfcn", "rsrq", "sinr"), False, {"no_position": 1}),
    "cellmapper": (cellmapper(), "cellmapper", (*_PLACE[1:], "earfcn"), False, {"repeated": 1, "not_lte": 1}),
    "sigcap": (sigcap(), "sigcap", _ALL, True, {"no_cell_identity": 1}),
    "geosubmit": (geosubmit(), "geosubmit", (*_PLACE, "earfcn", "serving", "ta"), True, {}),
    "neostumbler json": (geosubmit(True), "geosubmit", (*_PLACE, "earfcn", "serving", "ta", "rssi"), True, {}),
    "neostumbler zip": (neostumbler(), "neostumbler", (*_PLACE, "earfcn", "rssi"), True, {"stale": 1}),
    "numbered neighbours": (numbered_neighbours(), "table", (*_PLACE, "earfcn", "serving"), True, {}),
}
