"""One set of rules: each case is tried as a window, as a JSON survey and as a CSV survey."""

import json
import math
import subprocess
import sys

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from app.formats.errors import UnreadableError
from app.formats.screening import is_tidy
from app.formats.tracks import to_tracks
from app.formats.window import PlainScan, Scan, plain_to_window, to_window
from models.scans import FIELDS
from tests.formats.exports import UNAVAILABLE, table

SCANS = TypeAdapter(list[Scan])
GOOD = {"earfcn": 1300, "pci": 452, "rsrp": -95}
TIME = "2026-05-14T10:00:00Z"


def window_of(scans):
    return to_window(SCANS.validate_json(json.dumps(scans)))


def cells_of(readings):
    return [{name: value for name, value in zip(FIELDS, row, strict=True) if not math.isnan(value)} for row in readings]


@pytest.fixture(params=["window", "json", "csv"])
def through(request, read):
    """Takes lists of cells that share a time and a place. Gives the one scan's cells, and what the user was told."""

    def through(*items):
        scans = [{"time": TIME, "lat": 51.5, "lon": 7.4, "cells": cells} for cells in items]
        if request.param == "window":
            arrays, told = window_of(scans)
        else:
            rows = [scan | cell for scan in scans for cell in scan["cells"]]
            header = ",".join(dict.fromkeys(["pci", *(name for row in rows for name in row if name != "cells")]))
            survey = read(json.dumps({"scans": scans}) if request.param == "json" else table(header, rows))
            arrays, told = to_tracks(survey.scans, survey.readings), [*survey.warnings, *survey.skipped]
        assert len(arrays.time_s) == 1
        return cells_of(arrays.readings), " ".join(told)

    return through


def test_a_cell_without_identity_is_reported_and_the_good_one_used(through):
    cells, told = through([GOOD, {"rsrp": -80, "eci": UNAVAILABLE}])
    assert cells == [GOOD]
    assert "no usable pci or eci" in told or "no_cell_identity" in told


def test_eci_0_is_no_identity_but_pci_0_is(through):
    given = [{"eci": 0, "pci": 11, "earfcn": 1300, "rssi": UNAVAILABLE}, {"eci": 0, "pci": 0, "earfcn": 1300}]
    assert through(given) == ([{"earfcn": 1300, "pci": 11}, {"earfcn": 1300, "pci": 0}], "")


@pytest.mark.parametrize("eci", [-1, 65535, 268435455, UNAVAILABLE, 2**32 - 1, 2**63 - 1])
def test_an_unknown_eci_is_never_an_identity(through, eci):
    assert through([{"eci": eci, "pci": 7}, {"eci": eci, "pci": 300}]) == ([{"pci": 7}, {"pci": 300}], "")


def test_every_field_may_be_unavailable(through):
    unknown = dict.fromkeys(("mcc", "mnc", "earfcn", "rsrp", "rsrq", "rssi", "sinr", "ta", "asu"), UNAVAILABLE)
    assert through([{"pci": 7} | unknown]) == ([{"pci": 7}], "")


def test_asu_is_converted_and_dbm_sent_as_asu_is_repaired(through):
    cells, _ = through([{"pci": 1, "asu": 45}, {"pci": 2, "asu": -103}, {"pci": 3, "asu": 99}])
    assert cells == [{"pci": 1, "rsrp": -95}, {"pci": 2, "rsrp": -103}, {"pci": 3}]


@pytest.mark.parametrize("levels", [{"rsrp": 935}, {"rsrp": 88, "rsrq": 12}])
def test_a_level_in_another_unit_is_named_and_not_guessed(through, levels):
    cells, told = through([GOOD, {"pci": 7} | levels])
    assert cells == [GOOD, {"pci": 7}]
    assert f"rsrp {levels['rsrp']} is out of range (expected dBm" in told


def test_a_survey_whose_levels_are_all_in_another_unit_is_refused(read):
    with pytest.raises(UnreadableError, match=r"Line 2: rsrp 88 is out of range \(expected dBm"):
        read("lat,lon,pci,rsrp\n51.5,7.4,7,88\n51.6,7.4,7,91\n")


def test_an_rssi_at_the_level_of_rsrp_is_ignored(through):
    assert through([GOOD | {"rssi": -65}]) == ([GOOD | {"rssi": -65}], "")
    cells, told = through([GOOD | {"rssi": -95}])
    assert cells == [GOOD]
    assert "ignored" in told


def test_real_levels_beyond_androids_ranges_and_rssi_alone_are_kept(through):
    given = [{"pci": 1, "rsrp": -45.5, "rsrq": -31.3, "rssi": -37, "sinr": 40, "ta": 1282}, {"pci": 2, "rssi": -70}]
    assert through(given) == (given, "")


def test_fillers_inside_the_range_are_missing_values(through):
    serving = GOOD | {"serving": 1, "rssi": -51, "ta": 0}
    neighbour = {"pci": 7, "serving": 0, "rsrp": -110}
    cells, _ = through([serving, neighbour | {"rssi": -51, "ta": 0}, {"pci": 0, "serving": 0, "rssi": -51}])
    assert cells == [serving, neighbour]


def test_mnc_is_one_operator_however_it_is_padded(through):
    cells, _ = through([{"pci": 1, "mcc": 262, "mnc": 1}, {"pci": 2, "mcc": "262", "mnc": "01"}])
    assert [(cell["mcc"], cell["mnc"]) for cell in cells] == [(262, 1), (262, 1)]


def test_the_lte_one_of_two_serving_cells_is_used(through):
    cells, told = through([GOOD | {"serving": 1, "radio": "LTE-M"}, {"pci": 17, "serving": 1, "radio": "WCDMA"}])
    assert cells == [GOOD | {"serving": 1}]
    assert "not LTE" in told or "not_lte" in told


def test_an_nr_cell_is_known_by_its_channel(through):
    cells, told = through([GOOD, {"pci": 17, "earfcn": 632448, "rsrp": -80}])
    assert cells == [GOOD]
    assert "earfcn 632448 is out of range" in told


def test_a_serving_cell_listed_again_as_a_neighbour_is_one_cell(through):
    cells, _ = through([GOOD | {"serving": 0, "rsrq": -9}, GOOD | {"eci": 13828122, "serving": 1}])
    assert cells == [GOOD | {"eci": 13828122, "serving": 1, "rsrq": -9}]


def test_one_pci_on_two_channels_or_with_two_ecis_is_two_cells(through):
    given = [GOOD, GOOD | {"earfcn": 6300}, {"pci": 7, "eci": 1001}, {"pci": 7, "eci": 2002}]
    assert through(given) == (given, "")


def test_a_scan_split_over_several_items_is_merged(through):
    assert through([GOOD], [{"pci": 7, "rsrp": -101}]) == ([GOOD, {"pci": 7, "rsrp": -101}], "")


def test_nothing_usable_is_refused_with_the_cause(through):
    with pytest.raises(UnreadableError, match=r"(?i)pci or (an )?eci"):
        through([{"eci": -1, "rsrp": -90}])


def test_rssi_is_judged_track_by_track(read):
    rows = [
        {"track": track, "lat": 51.5, "lon": 7.4, "pci": 7, "rsrp": -95, "rssi": rssi}
        for track, rssi in enumerate([-65, -96])
    ]
    assert read(table("track,lat,lon,pci,rsrp,rssi", rows)).readings["rssi"].to_list() == [-65, None]


def test_a_window_is_put_in_time_order_whatever_the_spelling():
    times = ["2026-05-14T12:00:02+02:00", 1778752800, "2026-05-14T10:00:03", 1778752801000]
    window, warnings = window_of([{"time": time, "cells": [{"pci": pci}]} for pci, time in enumerate(times)])
    assert (window.time_s - 1778752800).tolist() == [0, 1, 2, 3]
    assert ([cell["pci"] for cell in cells_of(window.readings)], warnings) == ([1, 3, 0, 2], [])


def test_a_window_keeps_its_order_when_only_some_scans_have_times():
    window, warnings = window_of([{"cells": [{"pci": 1}]}, {"time": TIME, "cells": [{"pci": 2}]}])
    assert all(map(math.isnan, window.time_s))
    assert window.start.tolist() == [0, 1, 2]
    assert "Only some scans have a time" in warnings[0]


@pytest.mark.parametrize("times", [[12] * 6, [0, 0, 0, 60, 60, 60]], ids=["stopped", "minutes"])
def test_a_clock_that_does_not_tell_scans_apart_is_ignored(times):
    levels = [-100, -96, -92, -88, -84, -80]
    scans = [{"time": time, "cells": [GOOD | {"rsrp": rsrp}]} for time, rsrp in zip(times, levels, strict=True)]
    window, warnings = window_of(scans)
    assert [cell["rsrp"] for cell in cells_of(window.readings)] == levels
    assert window.start.tolist() == list(range(7))
    assert "times do not tell the scans apart" in warnings[0]


def test_a_scan_sent_several_times_is_one_scan():
    window, warnings = window_of([{"time": TIME, "cells": [GOOD]}] * 4)
    assert (window.time_s.tolist(), cells_of(window.readings), warnings) == ([1778752800], [GOOD], [])


def test_an_unreadable_modem_reply_spoils_only_its_own_scan():
    window, warnings = window_of([{"modem": "ERROR"}, {"cells": [GOOD]}])
    assert cells_of(window.readings) == [GOOD]
    assert "Left out 1 of the modem's replies, first scans[0].modem: Expected a reply" in warnings[0]


def test_empty_scans_are_dropped_and_an_empty_newest_one_is_reported():
    window, warnings = window_of([{"cells": []}, {"cells": [GOOD]}, {"cells": []}])
    assert window.start.tolist() == [0, 1]
    assert "newest scan has no usable cell" in warnings[0]


def test_a_misspelt_field_is_reported():
    assert window_of([{"cells": [{"pci": 1, "rspr": -90}]}])[1] == ["Ignored unknown fields of a reading: 'rspr'."]


WHOLE = st.sampled_from([-1, 0, 7, 600, 65535, UNAVAILABLE])
LEVEL = st.sampled_from([-200, -95.5, -51, -10, 45])
CELL = st.fixed_dictionaries(
    {"pci": WHOLE},
    optional={"serving": st.booleans()}
    | dict.fromkeys(("mcc", "mnc", "earfcn", "eci", "ta"), WHOLE)
    | dict.fromkeys(("rsrp", "rsrq", "rssi", "sinr", "asu"), LEVEL),
)
TIMES = st.sampled_from([TIME, "2026-05-14T09:59:58.25", "2026-05-14T12:00:01+02:00", None])


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(st.lists(st.fixed_dictionaries({"time": TIMES, "cells": st.lists(CELL, max_size=4)}), max_size=4))
def test_the_quick_way_to_a_window_agrees_with_the_general_one(scans):
    scans.append({"time": TIME, "cells": [GOOD]})
    general, warnings = window_of(scans)
    quick, quick_warnings = plain_to_window(msgspec.json.decode(json.dumps(scans), type=list[PlainScan]))
    np.testing.assert_equal(
        (quick.time_s, quick.start, quick.readings, quick_warnings),
        (general.time_s, general.start, general.readings, warnings),
    )


USUAL = {"pci": st.integers(1, 5), "earfcn": st.sampled_from([0, 1300]), "serving": st.booleans(), "rsrp": st.just(-90)}
ODD = [("pci", 600), ("pci", None), ("eci", 7), ("eci", 65535), ("mnc", 0), ("mcc", 262), ("ta", 0), ("earfcn", None)]
ODD += [("rssi", -51), ("rssi", -88), ("rssi", -60), ("rsrp", None), ("rsrq", 45), ("asu", 40), ("signal", -70)]
NEARLY_TIDY = st.builds(
    lambda usual, odd: usual | dict(odd), st.fixed_dictionaries(USUAL), st.lists(st.sampled_from(ODD), max_size=2)
)


def test_screening_changes_no_window(monkeypatch):
    verdicts = []

    def screen(*arrays):
        verdicts.append(is_tidy(*arrays))
        return verdicts[-1]

    @settings(derandomize=True, database=None, max_examples=400, deadline=None)
    @given(st.lists(st.fixed_dictionaries({"time": TIMES, "cells": st.lists(NEARLY_TIDY, max_size=2)}), max_size=2))
    def check(scans):
        scans.append({"time": "2026-05-14T10:00:02Z", "cells": [GOOD | {"serving": True}]})
        outcomes = []
        for way in (None, screen):
            monkeypatch.setattr("app.formats.window._is_tidy", way)
            arrays, warnings = window_of(scans)
            outcomes.append((arrays.time_s, arrays.start, arrays.readings, warnings))
        np.testing.assert_equal(*outcomes)

    check()
    assert 0.1 < np.mean(verdicts) < 0.9


def test_the_request_path_does_not_load_polars():
    code = "import sys, app.formats.window, app.formats.apps.towers; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
