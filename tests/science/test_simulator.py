import csv
import io

import numpy as np
import pytest
from pyproj import Geod

from models.scans import EARFCN, ECI, PCI, RSRP, RSRQ, RSSI, SERVING, TA
from models.simulator import csv_bytes, locate_body, simulate


def serving_of(tracks):
    return tracks.readings[tracks.readings[:, SERVING] == 1]


def ecis_of(tracks):
    return set(serving_of(tracks)[:, ECI])


def test_a_seed_is_a_town_and_a_track_seed_draws_later_tracks_in_it():
    survey, again, later, elsewhere = simulate(1), simulate(1), simulate(1, track_seed=1), simulate(2)
    np.testing.assert_array_equal(survey.readings, again.readings)
    assert not np.array_equal(survey.lat, later.lat)
    assert later.time_s.min() > survey.time_s.max()
    assert len(ecis_of(survey) & ecis_of(later)) >= 28
    assert not ecis_of(survey) & ecis_of(elsewhere)
    assert abs(survey.lon[0] - elsewhere.lon[0]) > 1


@pytest.mark.parametrize("kind", ["drive", "walk", "squares"])
def test_one_cell_serves_and_neighbours_report_no_more_than_phones_do(kind):
    tracks = simulate(3, kind=kind, tracks=4, scans=100)
    assert (np.add.reduceat(tracks.readings[:, SERVING], tracks.start[:-1]) == 1).all()
    serving, neighbours = serving_of(tracks), tracks.readings[tracks.readings[:, SERVING] == 0]
    assert not np.isnan(serving).any()
    assert np.isnan(neighbours[:, [ECI, RSSI, TA]]).all()
    assert not np.isnan(neighbours[:, [EARFCN, PCI, RSRP]]).any()
    # RSRQ is defined as 50 resource blocks (17 dB) times RSRP over RSSI; each of the three is rounded.
    assert np.abs(17 + serving[:, RSRP] - serving[:, RSSI] - serving[:, RSRQ]).max() <= 1


@pytest.mark.parametrize(("kind", "speed_m_s"), [("drive", 8.0), ("walk", 1.4)])
def test_devices_move_at_their_pace(kind, speed_m_s):
    tracks = simulate(kind=kind, gps_noise_m=0)
    step_m = Geod(ellps="WGS84").inv(tracks.lon[:-1], tracks.lat[:-1], tracks.lon[1:], tracks.lat[1:])[2]
    step_m = step_m[np.diff(tracks.track) == 0]
    assert np.median(step_m) == pytest.approx(speed_m_s, rel=0.15)
    assert step_m.max() < 4 * speed_m_s


def test_levels_belong_to_the_place():
    tracks = simulate(kind="squares", squares=25, tracks=50, scans=100)
    assert len(set(zip(tracks.lat, tracks.lon, strict=True))) == 25
    pci = np.bincount(tracks.readings[:, PCI].astype(int)).argmax()
    heard = tracks.readings[:, PCI] == pci
    visit = tracks.track[tracks.scan_of_reading][heard]
    first, second = (np.bincount(visit, tracks.readings[heard, RSRQ]) / np.bincount(visit)).reshape(2, 25)
    assert np.corrcoef(first, second)[0, 1] > 0.5


def test_a_town_grows_with_its_scale_and_reuses_pcis():
    tracks = simulate(scale=10)
    serving = serving_of(tracks)
    assert len(tracks) == 100_000
    assert 290 <= len(ecis_of(tracks)) <= 300
    assert len(np.unique(serving[:, [EARFCN, PCI]], axis=0)) < len(ecis_of(tracks)) - 20


def test_the_file_and_the_request_hold_the_same_readings():
    tracks = simulate(tracks=2, scans=40)
    rows = list(csv.DictReader(io.StringIO(csv_bytes(tracks).decode())))
    body = locate_body(tracks, 44, site="campus")
    assert (len(rows), body["site"], len(body["scans"])) == (len(tracks.readings), "campus", 5)
    row, cell = rows[tracks.start[44]], body["scans"][-1]["cells"][0]
    assert {field: int(row[field]) for field in cell} == cell
    assert row["time"] == body["scans"][-1]["time"]
