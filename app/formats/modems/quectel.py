"""Quectel: the replies to AT+QENG="servingcell" and AT+QENG="neighbourcell", one or both.

SINR is left out: the reply does not say which module wrote it, and modules scale it differently.
"""

from app.formats.modems.fields import Cell, number
from app.formats.values import RULES, is_lte

_FILLER_RSRP = -140


def read(lines: list[list[str]]) -> list[Cell]:
    cells: list[Cell] = []
    cell: Cell
    for fields in lines:
        if fields[0].startswith("NEIGHBO"):
            radio, *values = fields[1:] or [""]
            cell = _neighbour(values) if is_lte(radio) else {"radio": radio}
        else:  # under 5G NSA the state has a line of its own, and the next ones begin with their radio
            radio, *values = (fields[2:] if fields[0] == "SERVINGCELL" else fields) or [""]
            cell = _serving(values) if is_lte(radio) else {"radio": radio}
        if cell:
            cells.append(cell)
    return cells


def _serving(fields: list[str]) -> Cell:
    if not fields:
        return {}
    _duplex, mcc, mnc, eci, pci, earfcn, _band, _uplink, _downlink, tac, rsrp, rsrq, rssi, *_ = fields
    decimals = {"mcc": mcc, "mnc": mnc, "pci": pci, "earfcn": earfcn, "rsrp": rsrp, "rsrq": rsrq, "rssi": rssi}
    cell: Cell = {name: number(field) for name, field in decimals.items()}
    return cell | {"eci": number(eci, 16), "tac": number(tac, 16), "serving": True}


def _neighbour(fields: list[str]) -> Cell:
    if len(fields) < 2 or number(fields[1]) is None:  # a channel on which nothing was heard
        return {}
    earfcn, pci, rsrq, rsrp, rssi = map(number, [*fields, "-"][:5])
    if rsrq is not None and rsrq < RULES["rsrq"].low:  # the RM500U puts RSRP first
        rsrp, rsrq = rsrq, rsrp
    if rsrp == _FILLER_RSRP:
        return {}
    return {"earfcn": earfcn, "pci": pci, "serving": False, "rsrp": rsrp, "rsrq": rsrq, "rssi": rssi}
