"""Whether a window was heard on a site at all. There are only 504 PCIs, so every site knows some of a stranger's."""

import numpy as np

from models.arrays import Floats, Ints
from models.cells import UNKNOWN, CellTable, Match, are_within
from models.compiled import compiled, inner
from models.scans import EARFCN, ECI

PCIS = 504
TOGETHER_M = 100.0  # Cells whose areas come this close can be heard together.

# What each finding adds to the log-odds that a window is the site's own.
PRIOR = -0.7
KNOWN_ECI = 14.0  # ECIs hardly repeat within a country.
KNOWN_MAST = 7.0  # An ECI that shares its eNB, all but the last 8 bits, with a known one.
KNOWN_CHANNEL = 1.0
LEAST_KNOWN_PCI = 0.8  # A known PCI gives log(504 / cells): 2.3 among 50 cells. In a city, this.
KNOWN_SIBLING = 0.7  # The sectors of a mast take consecutive PCIs, so a second one proves little.
NEW_CELL = -1.5
NEW_ECI = -2.0
CLASHING_ECI = -4.0  # A new ECI, under a PCI that the survey knows by another.


@compiled
def log_odds_of_belonging(table: CellTable, match: Match, readings: Floats) -> float:
    """Positive when the site explains the window's cells better than chance does. `readings` are those matched."""
    cells, anchor = match.cell, _anchor(table, match.cell)
    known_pci = max(np.log(PCIS / len(table.pci)), LEAST_KNOWN_PCI)
    odds, has_channel, has_eci = PRIOR, False, False
    is_counted = np.zeros(PCIS // 3 + 1, np.bool_)
    for identity, cell in enumerate(cells):
        reading = readings[match.example[identity]]
        if match.is_confirmed[identity]:
            odds, has_eci = odds + KNOWN_ECI, True
            continue
        if cell == UNKNOWN or not are_within(table, anchor, cell, TOGETHER_M):
            odds += NEW_CELL
        else:
            mast = min(table.pci[cell], PCIS) // 3
            odds += KNOWN_SIBLING if is_counted[mast] else known_pci
            is_counted[mast] = True
            has_channel |= table.earfcn[cell] == reading[EARFCN]
        if not np.isnan(reading[ECI]) and len(table.eci):
            odds += _odds_of_new_eci(table, int(reading[ECI]), cell)
    odds += KNOWN_CHANNEL * has_channel
    return max(odds, 1.0) if has_eci else odds  # A device on more bands than the survey hears many new cells.


@inner
def _anchor(table: CellTable, cells: Ints) -> int:
    """The known cell that can be heard together with the most others."""
    anchor, most = UNKNOWN, 0
    for cell in cells:
        company = 0
        for other in cells:
            company += cell != UNKNOWN and other != UNKNOWN and are_within(table, cell, other, TOGETHER_M)
        if company > most:
            anchor, most = cell, company
    return anchor


@inner
def _odds_of_new_eci(table: CellTable, eci: int, cell: int) -> float:
    odds = NEW_ECI
    for index, known in enumerate(table.eci):
        if known >> 8 == eci >> 8:
            return KNOWN_MAST
        if table.cell_of_eci[index] == cell:
            odds = CLASHING_ECI
    return odds
