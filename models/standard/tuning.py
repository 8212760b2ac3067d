"""The constants of the likelihood and the filter: the defaults, and the few ways a site may depart from them."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """Found by a stochastic search on held-out training tracks of nine real surveys, plain and distorted."""

    # What each piece of evidence is worth. Below 1, because they repeat each other and the scan before.
    neighbour_weight: float = 0.7
    serving_weight: float = 0.37
    unheard_weight: float = 0.52
    unheard_weight_alone: float = 0.17  # when no scan has two cells: the device may never report neighbours
    rsrp_weight: float = 0.79
    rsrq_weight: float = 0.47
    rssi_weight: float = 0.07  # beside an RSRP; without one, RSSI takes its weight
    sinr_weight: float = 0.34
    ta_weight: float = 0.31
    further_cell_weight: float = 0.66  # of each reading of a scan after the first
    newest_weight: float = 1.48
    unchanged_weight: float = 0.63  # of a scan whose levels have not moved,
    change_db: float = 1.9  # rising to 1 over this much change

    # No one reading may rule a place out. In nats.
    misfit_cap: float = 9.3
    stranger_cost: float = 7.5  # a cell that the survey never heard there

    # A device reads higher or lower than the survey's by an offset. Variances are in RSRP units (6 dB) squared.
    same_device_variance: float = 0.014
    other_device_variance: float = 0.8
    other_device_odds: float = 0.07
    offset_precision: float = 7.0  # gained with each reading

    # Motion, against the odds of 1 for going the surveyed way at the surveyed pace.
    backwards_odds: float = 0.067
    slower_odds: float = 0.055
    steady_s: float = 2  # Those odds double when readings stay the same for this long.
    faster_odds: float = 0.01
    pace_drift: float = 0.21  # in a second, as a share of the cruising speed
    pace_jump: float = 0.015  # the chance each second of any other pace
    change_weight: float = 1.1  # of the hint that levels change more, the further a device moves
    lag_s: float = 0.6  # how stale a lone scan is likely to be
    restart_odds: float = 0.023  # that the history so far was misread
    restart_every: float = 4  # scans,
    restart_gap_s: float = 20  # and after every gap this long
    forgetting_s: float = 14  # The odds grow with the square of the gap, and double at this one.
    history_s: float = 45
    max_gap_s: float = 40
    max_step_s: float = 6

    # Work for each query.
    beam: float = 80  # hypotheses kept after each scan of a 15-scan window
    seeds: float = 140  # places tried at a start or restart, and twice as many for the newest scan
    minor_pace_share: float = 0.2  # of a hypothesis; lighter moves are sampled, not all made


# Training tries each in turn on the site's own held-out tracks, and keeps those that clearly help.
GAINS_DIFFER = "the survey's devices differ in gain"
DEPARTURES: dict[str, dict[str, float]] = {
    GAINS_DIFFER: {"same_device_variance": 0.4, "offset_precision": 0.25},
    "the serving cell is unusually telling": {"serving_weight": 0.7},
    "RSRP is unusually telling": {"rsrp_weight": 1.2},
    "RSRP is unusually fickle": {"rsrp_weight": 0.5},
    "cells are often heard outside their surveyed range": {"stranger_cost": 4.5},
}
