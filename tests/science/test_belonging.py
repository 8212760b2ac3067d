import pytest

from models.belonging import log_odds_of_belonging
from models.image import draw
from models.survey import Survey
from tests.science.made import track, window


def heard(earfcn, *pcis):
    return [{"earfcn": earfcn, "pci": pci, "rsrp": -100} for pci in pcis]


def served(pci, eci):
    return {"earfcn": 1300, "pci": pci, "eci": eci, "serving": 1, "rsrp": -90}


SCAN = [served(0, 0x101), *heard(1300, *range(3, 120, 3)), *heard(6300, 0, 3, 6)]
TABLE = Survey.of(track([SCAN] * 3), 15.0).table


@pytest.mark.parametrize(
    ("scan", "belongs"),
    [
        pytest.param([served(0, 0x101), *heard(2850, *range(200, 260, 3))], True, id="a known ECI among new bands"),
        pytest.param([served(3, 0x102)], True, id="a new ECI of a known mast"),
        pytest.param([served(3, 0x901), *heard(1300, 6, 9)], True, id="a new ECI among known PCIs"),
        pytest.param([served(300, 0x901), *heard(1300, 3, 6, 9, 12, 303, 306, 309)], True, id="the survey's edge"),
        pytest.param([*heard(1300, 3), *heard(6300, 9, 12, 15, 18, 21, 24)], True, id="known PCIs on another band"),
        pytest.param([served(300, 0x901), *heard(1300, 3, 303, 306, 309, 312)], False, id="one PCI by chance"),
        pytest.param([served(0, 0x901)], False, id="a known PCI under another ECI"),
        pytest.param(heard(2850, 3, 6, 9), False, id="known PCIs, all on a foreign channel"),
    ],
)
def test_a_window_belongs_when_chance_explains_it_less_well(scan, belongs):
    scans = window(scan)
    assert (log_odds_of_belonging(TABLE, draw(TABLE, scans)[1], scans.readings) > 0) == belongs


def test_one_pci_of_a_crowded_survey_without_ecis_does_not_claim_a_phone_that_gives_them():
    table = Survey.of(track([[{"pci": pci} for pci in range(0, 270, 3)]] * 3), 15.0).table
    lone, two = window([served(3, 0x901)]), window([served(3, 0x901), *heard(1300, 6)])
    odds = [log_odds_of_belonging(table, draw(table, scans)[1], scans.readings) for scans in (lone, two)]
    assert odds[0] < 0 < odds[1]
