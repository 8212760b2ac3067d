"""Nordic nRF91: the %NCELLMEAS notification, of a plain search or of a search for global cell ids."""

from app.formats.modems.fields import Cell, number

_PLAIN_FIELDS = 9  # id, PLMN, TAC, TA, EARFCN, PCI, RSRP, RSRQ, time
_GLOBAL_FIELDS = 12  # id, PLMN, TAC, TA, its time, EARFCN, PCI, RSRP, RSRQ, time, serving, neighbour count
_NEIGHBOUR_FIELDS = 5  # EARFCN, PCI, RSRP, RSRQ, time offset
_UNKNOWN_INDEX = 255
_UNKNOWN_TA = 65535
_TS_PER_STEP = 16  # Nordic counts in Ts, up to 20512; Android in steps of 16 Ts, up to 1282


def read(lines: list[list[str]]) -> list[Cell]:
    cells: list[Cell] = []
    for status, *fields in lines:
        number(status)  # a failed search lists nothing, an interrupted one what it found
        if fields:
            cells += _global_search(fields) or _plain_search(fields)
    return cells


def _global_search(fields: list[str]) -> list[Cell]:
    """The two layouts share a prefix. Only in this one do the neighbour counts lead exactly to the end."""
    cells: list[Cell] = []
    while len(fields) >= _GLOBAL_FIELDS and fields[10] in ("0", "1") and fields[11].isdigit():
        end = _GLOBAL_FIELDS + int(fields[11]) * _NEIGHBOUR_FIELDS
        if end > len(fields):
            break
        cells += [_identity(fields[:4]) | _measured(fields[5:9], fields[10] == "1")]
        cells += _neighbours(fields[_GLOBAL_FIELDS:end])
        fields = fields[end:]
    return [] if fields else cells


def _plain_search(fields: list[str]) -> list[Cell]:
    spare = (len(fields) - _PLAIN_FIELDS) % _NEIGHBOUR_FIELDS  # newer firmware ends with the time of the TA
    if len(fields) < _PLAIN_FIELDS or spare > 1 or (number(fields[5]) or 0) > 503:
        raise ValueError
    serving = _identity(fields[:4]) | _measured(fields[4:8], True)
    return [serving, *_neighbours(fields[_PLAIN_FIELDS : len(fields) - spare])]


def _identity(fields: list[str]) -> Cell:
    eci, plmn, tac, ta = fields
    advance = number(ta)
    return {
        "eci": number(eci, 16),
        "mcc": number(plmn[:3]),
        "mnc": number(plmn[3:]),
        "tac": number(tac, 16),
        "ta": None if advance is None or advance == _UNKNOWN_TA else round(advance / _TS_PER_STEP),
    }


def _neighbours(fields: list[str]) -> list[Cell]:
    return [_measured(fields[first : first + 4], False) for first in range(0, len(fields), _NEIGHBOUR_FIELDS)]


def _measured(fields: list[str], serving: bool) -> Cell:
    earfcn, pci, rsrp, rsrq = map(number, fields)
    return {"earfcn": earfcn, "pci": pci, "serving": serving, "rsrp": _rsrp_dbm(rsrp), "rsrq": _rsrq_db(rsrq)}


def _rsrp_dbm(index: float | None) -> float | None:
    """The lower edge of the index's band: 53 is -88 dBm, and -1 is -141. The lowest band, -17, has no edge."""
    if index is None or index == _UNKNOWN_INDEX:
        return None
    return index - 141 if index >= 0 else max(index - 140, -156)


def _rsrq_db(index: float | None) -> float | None:
    """20 is -10 dB, 35 is -3 and -1 is -20."""
    if index is None or index == _UNKNOWN_INDEX:
        return None
    return (index - (39 if index < 0 else 40 if index < 35 else 41)) / 2
