"""Whether a window was heard on a site at all. There are only 504 PCIs, so every site knows some of a stranger's."""

import numpy as np

from models.arrays import Floats, Ints
from models.cells import UNKNOWN, CellTable, Match, are_within
from models.compiled import compiled, inner
from models.ranking import summed
from models.scans import EARFCN, ECI, PCI

PCIS = 504
MASTS = PCIS // 3  # The three sectors of a mast take consecutive PCIs.
TOGETHER_M = 100.0  # Cells whose areas come this close can be heard together.
LEAST_CHANCE = 0.02
MOST_CHANCE = 0.45  # That a stranger's PCI is known, and known nearby: a city knows them all, but not in one place.

# The share of a window's masts that the survey knows: nearly all in its midst, fewer at its edge or on other bands.
KNOWN_SHARES = np.array([0.95, 0.7, 0.4])
SHARE_ODDS = np.array([0.35, 0.06, 0.025])  # against a stranger

# What each finding adds to the log-odds that a window is the site's own.
KNOWN_ECI = 50.0  # ECIs hardly repeat within a country.
KNOWN_MAST = 7.0  # An ECI that shares its eNB, all but the last 8 bits, with a known one.
KNOWN_CHANNEL = 1.5
KNOWN_SIBLING = 0.5  # A second cell of a mast proves little.
NEW_SIBLING = -0.3
OTHER_DEVICE = -1.0  # The window has an ECI, and the survey's devices never gave one.
CLASHING_ECI = -3.5  # A new ECI, under a PCI that the survey knows by another.


@compiled
def log_odds_of_belonging(table: CellTable, match: Match, readings: Floats) -> float:
    """Positive when the site explains the window's cells better than chance does. `readings` are those matched."""
    if summed(match.is_confirmed):  # However many cells are new: the device may have more bands than the survey's.
        return KNOWN_ECI * float(summed(match.is_confirmed))
    anchor, odds = _anchor(table, match.cell), 0.0
    known, new = np.zeros(MASTS + 1, np.int64), np.zeros(MASTS + 1, np.int64)  # the window's cells on each mast
    chance = np.zeros(MASTS + 1)  # that a stranger's would have been known
    has_channel, has_new_eci, has_any_eci = False, False, False
    for identity, cell in enumerate(match.cell):
        reading = readings[match.example[identity]]
        has_any_eci |= not np.isnan(reading[ECI])
        if not np.isnan(reading[ECI]) and len(table.eci):
            finding = _odds_of_new_eci(table, int(reading[ECI]), cell)
            odds, has_new_eci = odds + finding, has_new_eci or finding <= 0
        mast = MASTS if np.isnan(reading[PCI]) else min(int(reading[PCI]) // 3, MASTS)
        is_known = cell != UNKNOWN and are_within(table, anchor, cell, TOGETHER_M)
        is_new_band = not is_known and _has_pci_near(table, anchor, reading[PCI])
        (known if is_known or is_new_band else new)[mast] += 1
        has_channel |= is_known and table.earfcn[cell] == reading[EARFCN]
        chance[mast] = max(chance[mast], _chance_of_known_pci(table, np.nan if is_new_band else reading[EARFCN]))

    by_share = np.empty(len(KNOWN_SHARES))
    for index, share in enumerate(KNOWN_SHARES):
        by_share[index] = np.log(SHARE_ODDS[index] * (1 - share if has_new_eci else 1))
        for mast in range(MASTS + 1):
            if known[mast]:
                by_share[index] += np.log(share / chance[mast]) + KNOWN_SIBLING * (known[mast] - 1)
                by_share[index] += NEW_SIBLING * new[mast]
            elif new[mast]:
                by_share[index] += np.log((1 - share) / (1 - chance[mast])) + NEW_SIBLING * (new[mast] - 1)
    odds += KNOWN_CHANNEL * has_channel + OTHER_DEVICE * (has_any_eci and not len(table.eci))
    return odds + float(np.logaddexp(np.logaddexp(by_share[0], by_share[1]), by_share[2]))


@inner
def _chance_of_known_pci(table: CellTable, earfcn: float) -> float:
    """The share of all PCIs that the survey heard on this channel."""
    count, last = 0, UNKNOWN
    for cell, pci in enumerate(table.pci):
        if pci != last and (np.isnan(earfcn) or table.earfcn[cell] == earfcn or table.earfcn[cell] == UNKNOWN):
            count, last = count + 1, pci
            if count >= MOST_CHANCE * PCIS:
                break
    return max(count / PCIS, LEAST_CHANCE)


@inner
def _has_pci_near(table: CellTable, anchor: int, pci: float) -> bool:
    """On any channel: an antenna often has one PCI on all its bands."""
    for cell in range(0 if anchor == UNKNOWN else len(table.pci)):
        if table.pci[cell] == pci and are_within(table, anchor, cell, TOGETHER_M):
            return True
    return False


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
    odds = 0.0
    for index, known in enumerate(table.eci):
        if known >> 8 == eci >> 8:
            return KNOWN_MAST
        if table.cell_of_eci[index] == cell:
            odds = CLASHING_ECI
    return odds
