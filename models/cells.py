"""A model's cell table, and how the readings of a window are matched to it."""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints
from models.compiled import inner
from models.ranking import first_at_least
from models.scans import EARFCN, ECI, MCC, MNC, PCI

UNKNOWN = -1
NEAR_M = 500.0  # Cells whose areas come this close may be heard in one window.
ECI_VOTES = 10  # A cell named by its ECI outvotes this many named by a PCI.


class CellTable(NamedTuple):
    """Cells in order of PCI. Whatever a survey did not say is UNKNOWN."""

    pci: Ints
    earfcn: Ints
    plmn: Ints  # mcc * 1000 + mnc
    operator: Ints  # numbered from 0, with or without a PLMN
    readings: Ints
    area: Floats  # [cells, 4] west, south, east and north of where it was heard, in metres
    eci: Ints  # every ECI seen, rising; two operators may use the same one
    cell_of_eci: Ints


class Match(NamedTuple):
    """A window's distinct identities, and what the table makes of each."""

    identity_of_reading: Ints
    example: Ints  # a reading of each identity, with an ECI if any has one
    cell: Ints  # UNKNOWN when the table has no such cell near the others
    is_confirmed: Ints  # 1 when an ECI in the table names the cell


@inner
def match_cells(table: CellTable, readings: Floats) -> Match:
    """Give an ambiguous PCI the cell that fits the other cells in the window best."""
    identity_of_reading, example = _identities(readings)
    size = len(example)
    cell = np.full(size, UNKNOWN)
    for index in range(len(readings)):
        if cell[identity_of_reading[index]] == UNKNOWN:
            cell[identity_of_reading[index]] = _named_by_eci(table, readings[index])

    is_confirmed = np.empty(size, np.int64)
    owners, options = [0][:0], [0][:0]  # Each identity's possible cells.
    for identity in range(size):
        reading, is_confirmed[identity] = readings[example[identity]], cell[identity] != UNKNOWN
        if is_confirmed[identity]:
            owners.append(identity)
            options.append(cell[identity])
        elif not np.isnan(reading[PCI]):
            option = first_at_least(table.pci, reading[PCI])
            while option < len(table.pci) and table.pci[option] == reading[PCI]:
                if _fits(table, option, reading):
                    owners.append(identity)
                    options.append(option)
                option += 1

    best, top = np.zeros(size), 0.0
    for index, option in enumerate(options):
        votes, last_voter = 0, -1
        for other, voter in enumerate(owners):
            if voter != last_voter and are_within(table, option, options[other], NEAR_M):
                votes, last_voter = votes + (ECI_VOTES if is_confirmed[voter] else 1), voter
        owner = owners[index]
        score = votes + _tie_break(table, option, np.nan if is_confirmed[owner] else readings[example[owner], ECI])
        if score > best[owner]:
            best[owner], cell[owner], top = score, option, max(top, score)
    for identity in range(size):
        if not is_confirmed[identity] and best[identity] < top / 3:
            cell[identity] = UNKNOWN  # A namesake elsewhere, or of another operator.
    return Match(identity_of_reading, example, cell, is_confirmed)


@inner
def _tie_break(table: CellTable, cell: int, eci: float) -> float:
    """Under 1, and more for the more heard. A new ECI speaks for a cell near its mast's others, and with no ECI yet."""
    is_by_mast, is_named = False, False
    for index in range(0 if np.isnan(eci) else len(table.eci)):
        is_named |= table.cell_of_eci[index] == cell
        if table.eci[index] >> 8 == int(eci) >> 8:
            is_by_mast |= are_within(table, cell, table.cell_of_eci[index], NEAR_M)
    return float((2 * is_by_mast + (not is_named) + table.readings[cell] / (table.readings[cell] + 100)) / 4)


@inner
def _identities(readings: Floats) -> tuple[Ints, Ints]:
    identity_of_reading = np.empty(len(readings), np.int64)
    example = np.empty(len(readings), np.int64)
    keys = np.empty(len(readings))
    size = 0
    for index in range(len(readings)):
        earfcn, pci, eci = readings[index, EARFCN], readings[index, PCI], readings[index, ECI]
        key = -1 - eci if np.isnan(pci) else pci + 1024 * (0 if np.isnan(earfcn) else earfcn + 1)
        identity = 0
        while identity < size and keys[identity] != key:
            identity += 1
        if identity == size or not np.isnan(eci):
            keys[identity], example[identity] = key, index
        size = max(size, identity + 1)
        identity_of_reading[index] = identity
    return identity_of_reading, example[:size]


@inner
def _named_by_eci(table: CellTable, reading: Floats) -> int:
    if np.isnan(reading[ECI]):
        return UNKNOWN
    index = first_at_least(table.eci, reading[ECI])
    while index < len(table.eci) and table.eci[index] == reading[ECI]:
        # In a handover the ECI changes a scan before the PCI and the levels do, so a PCI that differs wins.
        if _fits(table, table.cell_of_eci[index], reading):
            return int(table.cell_of_eci[index])
        index += 1
    return UNKNOWN


@inner
def _fits(table: CellTable, cell: int, reading: Floats) -> bool:
    return (
        _agrees(table.pci[cell], reading[PCI])
        and _agrees(table.earfcn[cell], reading[EARFCN])
        and _agrees(table.plmn[cell], reading[MCC] * 1000 + reading[MNC])
    )


@inner
def _agrees(surveyed: int, heard: float) -> bool:
    return bool(np.isnan(heard) or (surveyed == UNKNOWN) | (surveyed == heard))


@inner
def are_within(table: CellTable, one: int, other: int, reach_m: float) -> bool:
    """Whether two cells have one operator, and areas that come within `reach_m`."""
    area = table.area
    gap_m = max(
        area[one, 0] - area[other, 2],
        area[other, 0] - area[one, 2],
        area[one, 1] - area[other, 3],
        area[other, 1] - area[one, 3],
    )
    return bool(table.operator[one] == table.operator[other] and gap_m <= reach_m)
