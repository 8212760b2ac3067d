"""What is done to a survey's levels before they are mapped."""

from dataclasses import replace

import numpy as np
import pytest

from models.image import ROLE, RSRP_PLANE, draw
from models.scans import RSRP
from models.simulator import simulate
from models.standard.levelling import levelled
from models.standard.mapping import Mapper
from models.standard.radio_map import LEVEL_CENTRE, LEVEL_UNIT
from models.standard.sector_survey import find_sectors
from models.standard.sectors import by_sector
from models.survey import Survey
from tests.science.made import joined, track, window, with_readings


def cell(earfcn, pci, rsrp, **more):
    return {"earfcn": earfcn, "pci": pci, "rsrp": rsrp, **more}


# The low band reads 10 dB above the high one. PCI 7 comes again 6 km away, on a third band.
TWO_BANDS = [[cell(1300, 7, -100 + step), cell(6300, 7, -90 + step), cell(1300, 8, -95)] for step in range(40)]
SURVEY = Survey.of(joined(track(TWO_BANDS), track([[cell(2850, 7, -80)]] * 3, label=1, east_m=6000)), 15.0)
SECTORS = find_sectors(SURVEY)


def merged(*scan):
    image = by_sector(SECTORS, draw(SURVEY.table, window(scan))[0])
    return image.cells.tolist(), image.pixels[0]


def test_the_bands_of_one_antenna_are_one_sector_and_a_distant_namesake_is_not():
    assert list(zip(SURVEY.table.pci, SURVEY.table.earfcn, SECTORS.leader, strict=True)) == [
        (7, 1300, 0),
        (7, 2850, 1),
        (7, 6300, 0),
        (8, 1300, 3),
    ]


def test_either_band_gives_the_sector_s_level_and_both_give_their_mean():
    for scan in ([cell(1300, 7, -100)], [cell(6300, 7, -90)], [cell(1300, 7, -103), cell(6300, 7, -87, serving=1)]):
        cells, pixels = merged(*scan, cell(1300, 8, -95))
        assert cells == [0, 3]
        assert pixels[:, RSRP_PLANE] == pytest.approx([-95, -95], abs=0.1)
        assert pixels[:, ROLE].tolist() == [len(scan) - 1, 0]


def test_the_map_is_made_from_the_levels_that_a_query_would_give():
    readings = Mapper(SURVEY, SECTORS).readings
    cells, pixels = merged(*TWO_BANDS[5])
    assert readings.cell[readings.scan == 5].tolist() == cells
    mapped = readings.levels[readings.scan == 5, 0] * LEVEL_UNIT[0] + LEVEL_CENTRE[0]
    assert mapped == pytest.approx(pixels[:, RSRP_PLANE], abs=1e-3)


def test_levelling_takes_out_most_of_each_device_s_gain():
    tracks = simulate(scale=0.05, tracks=30, scans=100)
    gain_db = np.random.default_rng(0).normal(0, 6, 30)[tracks.track[tracks.scan_of_reading]]
    plain = Survey.of(tracks, 15.0)
    mixed = replace(plain, tracks=with_readings(tracks, rsrp=lambda level: level + gain_db))
    before, after = (levelled(survey, find_sectors(plain)).tracks.readings[:, RSRP] for survey in (plain, mixed))
    assert np.std(after - before) < 0.5 * np.std(gain_db)
