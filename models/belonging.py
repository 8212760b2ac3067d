"""Whether a window was heard on a site at all. There are only 504 PCIs, so every site knows some of a stranger's."""

import numpy as np

from models.arrays import Floats
from models.cells import UNKNOWN, CellTable, Match
from models.compiled import compiled
from models.scans import EARFCN, ECI

PCIS = 504
# Log-odds that a window is the site's own, from one of its cells.
KNOWN_ECI = 14.0  # ECIs hardly repeat within a country.
KNOWN_MAST = 7.0  # An ECI that shares its eNB (all but the last 8 bits) with a known one.
KNOWN_CHANNEL = 0.7
NEW_ECI = -1.0
CLASHING_ECI = -3.5  # A new ECI, under a PCI that the survey knows by another.
NEW_CELL = -2.0
OWN_SHARE = 0.9  # Of the cells in a site's own window, about this share are in its table.


@compiled
def log_odds_of_belonging(table: CellTable, match: Match, readings: Floats) -> float:
    """Positive when the window's cells are better explained by this site than by chance. `readings` are the matched."""
    by_chance = min(len(table.pci), PCIS) / PCIS
    odds = 0.0
    for identity, cell in enumerate(match.cell):
        reading = readings[match.example[identity]]
        if match.is_confirmed[identity]:
            odds += KNOWN_ECI
            continue
        if cell == UNKNOWN:
            odds += NEW_CELL
        else:
            odds += max(np.log(OWN_SHARE / by_chance), 0.3) + KNOWN_CHANNEL * (table.earfcn[cell] == reading[EARFCN])
        if not np.isnan(reading[ECI]) and len(table.eci):
            mast = int(reading[ECI]) >> 8
            nearest = np.searchsorted(table.eci, mast << 8)
            if nearest < len(table.eci) and table.eci[nearest] >> 8 == mast:
                odds += KNOWN_MAST
            else:
                odds += CLASHING_ECI if cell in table.cell_of_eci else NEW_ECI
    return odds
