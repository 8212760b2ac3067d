"""What a device hears along a path. Only the nearest masts are computed, so the cost does not grow with the town."""

import math

import numpy as np
from scipy.spatial import KDTree

from models.arrays import Bools, Floats, Ints
from models.scans import EARFCN, ECI, FIELDS, MCC, MNC, PCI, RSRP, RSRQ, RSSI, SERVING, SINR, TA
from models.simulator.paths import wander
from models.simulator.world import EARFCNS, SECTORS, SHADOW_WAVES, World

TEST_NETWORK = (1, 1)  # the MCC and MNC that are set aside for tests
NEAREST_MASTS = 6
MAST_HEIGHT_M = 30.0
BEAM_WIDTH_RAD = math.radians(65)
SHADOW_DB = 7.0
FADING_DB = 2.5
DEVICE_OFFSET_DB = 3.0
HYSTERESIS_DB = 3.0
RESOURCE_BLOCKS = 50
NOISE_DBM = -125.0  # in one 15 kHz resource element
SENSITIVITY_DBM = -124.0
NEIGHBOUR_RANGE_DB = 18.0  # below the strongest cell
MAX_READINGS = 6
TA_STEP_M = 78.12


def listen(world: World, rng: np.random.Generator, path: Floats) -> tuple[Ints, Floats]:
    """The number of readings in each scan of `path` [tracks, scans, 2], and the readings, serving cell first."""
    tracks, scans, _ = path.shape
    cell, distance_m, rsrp = _mean_levels(world, path.reshape(-1, 2))
    rsrp += rng.normal(0, FADING_DB, rsrp.shape)
    serving = _hand_over(cell.reshape(tracks, scans, -1), rsrp.reshape(tracks, scans, -1)).reshape(cell.shape)
    earfcn = world.earfcn[cell // SECTORS]
    load = np.clip(0.5 + 0.15 * wander(rng, (tracks, scans), 60), 0, 1).reshape(-1, 1)
    rssi, sinr = _wideband(rsrp, earfcn, load)
    rsrq = 10 * math.log10(RESOURCE_BLOCKS) + rsrp - rssi

    floor = np.maximum(rsrp.max(axis=1, keepdims=True) - NEIGHBOUR_RANGE_DB, SENSITIVITY_DBM)
    order = np.argsort(np.where(serving, -np.inf, -rsrp), axis=1)[:, :MAX_READINGS]
    heard = np.take_along_axis(serving | (rsrp > floor), order, axis=1)
    kept = (np.nonzero(heard)[0], order[heard])
    offset_db = rng.normal(0, DEVICE_OFFSET_DB, (tracks,))[kept[0] // scans]

    readings = np.empty((len(offset_db), len(FIELDS)))
    readings[:, [MCC, MNC]] = TEST_NETWORK
    readings[:, EARFCN] = earfcn[kept]
    readings[:, PCI] = world.pci[cell[kept]]
    readings[:, ECI] = world.eci[cell[kept]]
    readings[:, SERVING] = serving[kept]
    readings[:, RSRP] = np.clip(rsrp[kept] + offset_db, -140, -44)
    readings[:, RSRQ] = np.clip(rsrq[kept], -30, -3)
    readings[:, RSSI] = readings[:, RSRP] + (rssi - rsrp)[kept]
    readings[:, SINR] = np.clip(sinr[kept], -20, 30)
    readings[:, TA] = distance_m[kept] * rng.uniform(1, 1.2, len(readings)) / TA_STEP_M  # echoes come the long way
    readings[np.ix_(~serving[kept], [MCC, MNC, ECI, RSSI, SINR, TA])] = np.nan
    return heard.sum(axis=1), readings.round()


def _mean_levels(world: World, xy: Floats) -> tuple[Ints, Floats, Floats]:
    """The nearby cells of each position, their distances and their RSRP before fading: each [positions, cells]."""
    ground_m, mast = KDTree(world.masts).query(xy, min(NEAREST_MASTS, len(world.masts)))
    distance_m = np.hypot(ground_m, MAST_HEIGHT_M)
    # The macro-cell loss of 3GPP TR 36.814 (90.5 dB at 100 m), and 20 dB for clutter and the device's own body.
    loss_db = 148.1 + 37.6 * np.log10(distance_m / 1000)
    x, y = xy.astype(np.float32).T[..., None]
    for east, north, phase in world.shadow_waves.transpose(1, 2, 0):
        loss_db += SHADOW_DB * math.sqrt(2 / SHADOW_WAVES) * np.cos(east[mast] * x + north[mast] * y + phase[mast])

    cell = (mast[..., None] * SECTORS + np.arange(SECTORS)).reshape(len(xy), -1)
    bearing = np.arctan2(x - world.masts[mast, 0], y - world.masts[mast, 1]).repeat(SECTORS, axis=1)
    off_axis = (bearing - world.azimuth_rad[cell] + math.pi) % math.tau - math.pi
    gain_db = 14 - np.minimum(12 * (off_axis / BEAM_WIDTH_RAD) ** 2, 25)
    return cell, distance_m.repeat(SECTORS, axis=1), world.power_dbm[cell] + gain_db - loss_db.repeat(SECTORS, axis=1)


def _hand_over(cell: Ints, rsrp: Floats) -> Bools:
    """Which cell serves, [tracks, scans, cells]: it changes once another has been clearly better twice running."""
    tracks = np.arange(len(cell))
    serving = np.zeros(cell.shape, bool)
    current, was_beaten = np.full(len(cell), -1), np.ones(len(cell), bool)
    for scan in range(cell.shape[1]):
        own = cell[:, scan] == current[:, None]
        beaten = rsrp[:, scan].max(axis=1) > np.where(own, rsrp[:, scan], -np.inf).max(axis=1) + HYSTERESIS_DB
        leaves = (beaten & was_beaten) | ~own.any(axis=1)
        chosen = np.where(leaves, rsrp[:, scan].argmax(axis=1), own.argmax(axis=1))
        serving[tracks, scan, chosen] = True
        current, was_beaten = cell[tracks, scan, chosen], beaten & ~leaves
    return serving


def _wideband(rsrp: Floats, earfcn: Ints, load: Floats) -> tuple[Floats, Floats]:
    """RSSI and SINR of each cell, from all the power on its carrier."""
    power, noise = 10 ** (rsrp / 10), 10 ** (NOISE_DBM / 10)
    carrier = sum((earfcn == each) * (power * (earfcn == each)).sum(axis=1, keepdims=True) for each in EARFCNS)
    # Of a resource block's 12 subcarriers, 2 always carry reference signals and 10 carry traffic.
    rssi = RESOURCE_BLOCKS * ((2 + 10 * load) * carrier + 12 * noise)
    return 10 * np.log10(rssi), 10 * np.log10(power / (load * (carrier - power) + noise))
