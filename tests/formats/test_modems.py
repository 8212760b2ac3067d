import json

import pytest

from app.formats.errors import UnreadableError
from tests.formats.exports import rows_of
from tests.formats.test_values import cells_of, window_of

IDENTITY = {"mcc": 262, "mnc": 1, "earfcn": 1300, "pci": 452, "eci": 13828122, "serving": 1}
NORDIC = '%NCELLMEAS: 0,"00D3001A","26201","1267",144,1300,452,43,20,5120'
NORDIC_CELLS = [
    IDENTITY | {"rsrp": -98, "rsrq": -10, "ta": 9},
    {"earfcn": 6300, "pci": 0, "serving": 0, "rsrp": -142, "rsrq": -20},
]
QUECTEL = '"LTE","FDD",262,01,D3001A,452,1300,3,5,5,1267,-98,-10,-71,14,9,-,20'
QUECTEL_CELLS = [
    IDENTITY | {"rsrp": -98, "rsrq": -10, "rssi": -71},
    {"earfcn": 1300, "pci": 146, "serving": 0, "rsrp": -104, "rsrq": -15, "rssi": -79},
]


def heard(reply):
    return cells_of(window_of([{"modem": reply}])[0].readings)


@pytest.mark.parametrize("ending", ["", ",4900", "\r\n\r\nOK\r\n"])
def test_nordic_plain_search(ending):
    assert heard(f"AT%NCELLMEAS\r\nOK\r\n{NORDIC},6300,0,-2,-1,12{ending}") == NORDIC_CELLS


def test_nordic_search_for_global_ids():
    serving = '"00D3001A","26201","1267",144,4900,1300,452,43,20,5120,1,1,6300,0,-2,-1,12'
    other = '"00001234","310410","0A0B",65535,0,5110,77,255,35,5200,0,0'
    other_cell = {"mcc": 310, "mnc": 410, "earfcn": 5110, "pci": 77, "eci": 0x1234, "serving": 0, "rsrq": -3}
    assert heard(f"%NCELLMEAS: 0,{serving},{other}") == [*NORDIC_CELLS, other_cell]


def test_nordic_two_global_cells_are_not_taken_for_three_neighbours():
    cell = '"00D3001{}","26201","1267",65535,0,1300,45{},43,20,5120,0,0'
    assert [found["pci"] for found in heard(f"%NCELLMEAS: 0,{cell.format(1, 1)},{cell.format(2, 2)}")] == [451, 452]


def test_nordic_unknown_values_are_missing():
    reply = '%NCELLMEAS: 0,"FFFFFFFF","","FFFF",65535,1300,452,255,255,0'
    assert heard(reply) == [{"earfcn": 1300, "pci": 452, "serving": 1}]


@pytest.mark.parametrize(
    "serving",
    [
        f'+QENG: "servingcell","NOCONN",{QUECTEL}',
        f'+QENG: "servingcell","NOCONN",{QUECTEL.replace("LTE", "eMTC")}',
        f'+QENG: "servingcell","CONNECT"\r\n+QENG: {QUECTEL}\r\n+QENG: "NR5G-NSA",262,01,42,-80,20,-11,431070,1',
    ],
)
@pytest.mark.parametrize("levels", ["-15,-104", "-104,-15"])
def test_quectel_serving_cell_and_neighbours(serving, levels):
    neighbours = [
        '"neighbourcell intra","LTE",1300,452,-10,-98,-71,0,20,7,16,6,44',
        f'"neighbourcell intra","LTE",1300,146,{levels},-79,-,-,-,-,-,-',
        '"neighbourcell inter","LTE",6300,-,-,-,-,-,0,0,30,7',
        '"neighbourcell inter","LTE",6300,65535,-20,-140,-,-,0,0,30,7',
        '"neighbourcell","WCDMA",10713,3,16,2,88,-900,-60,20',
    ]
    assert heard("\r\n+QENG: ".join([serving, *neighbours]) + "\r\n\r\nOK") == QUECTEL_CELLS


def test_quectel_ids_are_hex_even_when_all_digits():
    assert heard(f"+QENG: {QUECTEL.replace('D3001A', '1234567')}")[0]["eci"] == 0x1234567


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("+CSQ: 20,99", r"scans\[0\].modem: Expected a reply"),
        (NORDIC[:-12], "cut short"),
        (NORDIC + ",6300,0,40", "cut short"),
        ('+QENG: "servingcell","NOCONN","LTE","FDD",262,01', "cut short"),
        ("%NCELLMEAS: 1", "No scan holds an LTE cell"),
        ('+QENG: "servingcell","SEARCH"', "No scan holds an LTE cell"),
        ('+QENG: "servingcell","NOCONN","GSM",262,01,1267,899,52,71,0,-70', "not LTE"),
    ],
)
def test_a_reply_without_an_lte_cell_is_refused_with_the_cause(reply, cause):
    with pytest.raises(UnreadableError, match=cause):
        heard(reply)


def test_a_survey_may_mix_replies_and_cells(read):
    bodies = [
        {"modem": NORDIC},
        {"modem": "ERROR"},
        {"cells": [{"pci": 7, "rsrp": -90}]},
        {"modem": f"+QENG: {QUECTEL}"},
    ]
    survey = read(
        json.dumps(
            {"scans": [{"time": 1778752800 + n, "lat": 51.5, "lon": 7.4} | body for n, body in enumerate(bodies)]}
        )
    )
    assert rows_of(survey, "eci", "tac", "rsrp", "ta") == [
        (13828122, 0x1267, -98, 9),
        (None, None, -90, None),
        (13828122, 0x1267, -98, None),
    ]
    assert survey.skipped_lines == {"unreadable_modem_reply": [2]}
