"""Grouping rows into scans and scans into tracks, and flagging the doubtful ones."""

import io

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats.native import write_csv
from app.formats.recordings import METRES_PER_DEGREE, label_tracks
from app.formats.tracks import to_tracks
from models.simulator import csv_bytes, simulate
from tests.formats.exports import rows_of, table, zipped

HEADER = "track,time,lat,lon,accuracy,pci,eci,serving,rsrp,sinr"


def drive(count, *, start_s=0, north_m=0, step_m=10, **fixed):
    """A scan a second, northwards. A fixed value may be a function of the scan's number."""
    return [
        {"time": 1778752800 + start_s + n, "lat": 51.5 + (north_m + n * step_m) / METRES_PER_DEGREE, "lon": 7.4}
        | {"pci": 7, "serving": 1, "rsrp": -80 - n % 20}
        | {name: value(n) if callable(value) else value for name, value in fixed.items()}
        for n in range(count)
    ]


@pytest.mark.parametrize(
    ("rows", "flagged"),
    [
        pytest.param(drive(300, step_m=0, eci=lambda n: 1000 + n // 25), {"frozen_fix": 300}, id="12 cells, one fix"),
        pytest.param(drive(300, step_m=0, eci=lambda n: 1000 + n % 3), {}, id="standing still"),
        pytest.param(drive(300, step_m=0, rsrp=-90), {}, id="standing still, steady levels"),
        pytest.param(drive(60, step_m=83, rsrp=-90, time=lambda n: 3 * n), {"frozen_radio": 60}, id="5 km, one scan"),
        pytest.param(drive(60, step_m=83, rsrp=-90, time=""), {"frozen_radio": 60}, id="the same without times"),
        pytest.param(drive(60, rsrp=-90, sinr=lambda n: n // 25), {"frozen_radio": 60}, id="a flicker of sinr"),
        pytest.param(drive(60, rsrp=-90, sinr=lambda n: n % 9), {}, id="a live sinr"),
        pytest.param(drive(60, step_m=20, rsrp=lambda n: -80 - n // 8), {}, id="repeats for seconds"),
        pytest.param(drive(60, rsrp=""), {}, id="a cell with no level"),
        pytest.param(drive(60, lon=lambda n: 7.4 + (n == 30) / 400), {"jump": 1}, id="a jump of 170 m"),
        pytest.param(drive(60, lon=lambda n: 7.4 + (n in (30, 31))), {"jump": 2}, id="a jump of 70 km"),
        pytest.param(drive(60, step_m=40), {}, id="a motorway"),
        pytest.param(drive(60, accuracy=lambda n: 400 if n < 5 else 8), {"poor_accuracy": 5}, id="poor accuracy"),
    ],
)
def test_doubtful_scans_are_stored_flagged_and_left_out_of_training(read, rows, flagged):
    survey = read(table(HEADER, rows))
    assert (len(survey.scans), survey.flagged, survey.tracks) == (len(rows), flagged, 1)
    assert len(to_tracks(survey.scans, survey.readings)) == len(rows) - sum(flagged.values())


@pytest.mark.parametrize(
    ("rows", "lengths"),
    [
        pytest.param(drive(30) + drive(20, start_s=200, north_m=300), [30, 20], id="a pause"),
        pytest.param(drive(30) + drive(20, start_s=30, north_m=9000), [30, 20], id="another place"),
        pytest.param(drive(30) + drive(20, north_m=9000), [30, 20], id="two devices at once"),
        pytest.param(drive(30, time="") + drive(20, time="", north_m=9000), [30, 20], id="without times"),
        pytest.param(drive(30, track=1) + drive(20, track=1, start_s=600, north_m=300), [50], id="a named pause"),
        pytest.param(drive(30, track=1) + drive(20, track=1, start_s=86400), [30, 20], id="one name, two days"),
        pytest.param(drive(9, step_m=300, track=lambda n: n), [1] * 9, id="a scan a track"),
        pytest.param(drive(30)[::-1], [30], id="newest first"),
    ],
)
def test_tracks_are_split_at_gaps(read, rows, lengths):
    survey = read(table(HEADER, rows))
    tracks = to_tracks(survey.scans, survey.readings)
    assert (np.bincount(tracks.track).tolist(), survey.flagged) == (lengths, {})
    assert not (np.diff(tracks.time_s)[np.diff(tracks.track) == 0] < 0).any()


def test_uploads_join_end_to_start_while_two_phones_side_by_side_stay_apart(read):
    uploads = [drive(20), drive(30, start_s=0.5, north_m=50, step_m=-1), drive(20, start_s=20, north_m=200)]
    scans = pl.concat(read(table(HEADER, rows)).scans.with_columns(survey=n) for n, rows in enumerate(uploads))
    assert label_tracks(scans).tolist() == [0] * 20 + [1] * 30 + [0] * 20


def test_two_phones_logs_in_one_zip_stay_apart_once_stored(read):
    survey = read(
        zipped({"a.csv": table(HEADER, drive(30)), "b.csv": table(HEADER, drive(30, start_s=0.5, north_m=9))})
    )
    assert np.bincount(to_tracks(survey.scans, survey.readings).track).tolist() == [30, 30]


@pytest.mark.parametrize("names", [("", ""), ("early", "late")])
def test_overlapping_exports_in_one_zip_count_once_as_one_track(read, names):
    first, second = (drive(50, track=name) for name in names)
    survey = read(zipped({"a.csv": table(HEADER, first[:30]), "b.csv": table(HEADER, second[20:])}))
    assert (len(survey.scans), survey.tracks, survey.skipped) == (50, 1, {"repeated": 10})


def test_one_recording_exported_with_other_fields_is_trained_on_once(read):
    exports = [read(table(HEADER, rows)) for rows in (drive(30, track="a"), drive(50, track="b", sinr=3)[20:])]
    scans, readings = (
        pl.concat(
            getattr(export, frame).with_columns(pl.col("scan") + 100 * n, survey=n) for n, export in enumerate(exports)
        )
        for frame in ("scans", "readings")
    )
    assert to_tracks(scans, readings).track.tolist() == [0] * 50


def test_rows_of_one_moment_are_one_scan_unless_taken_in_different_places(read):
    jitter = drive(2, step_m=1, time=5, pci=lambda n: n)
    assert read(table(HEADER, jitter)).readings["scan"].to_list() == [0, 0]
    assert read(table(HEADER, drive(2, step_m=1, time=5))).readings["scan"].to_list() == [0, 1]


def test_a_cell_that_serves_and_is_later_a_neighbour_counts_once(read):
    assert read(table(HEADER, drive(2, eci=lambda n: [1001, ""][n], serving=lambda n: 1 - n))).cells == 1


def test_without_times_a_scan_ends_when_a_cell_comes_again(read):
    rows = drive(5, step_m=0, time="", serving="", pci=lambda n: [1, 2, 1, 2, 3][n])
    assert read(table(HEADER, rows)).readings["scan"].to_list() == [0, 0, 1, 1, 1]


@pytest.mark.parametrize("kind", ["drive", "walk", "squares"])
def test_a_simulated_survey_reaches_the_science_unchanged(read, kind):
    made = simulate(scale=0.05, kind=kind, tracks=3, scans=60, squares=3)
    survey = read(csv_bytes(made))
    found = to_tracks(survey.scans, survey.readings)
    assert (survey.tracks, survey.skipped, survey.flagged) == (len(set(made.track)), {}, {})
    np.testing.assert_array_equal(found.start, made.start)
    np.testing.assert_allclose(found.readings, made.readings)


ROW = st.fixed_dictionaries(
    {
        "track": st.sampled_from(["", "a", "b"]),
        "time": st.sampled_from(["", 1778752801, 1778752802, 1778759999]),
        "lat": st.sampled_from(["", 51.5, 51.50001, 51.6]),
        "lon": st.just(7.4),
        "pci": st.sampled_from(["", 0, 1, 2, -1]),
        "eci": st.sampled_from(["", 1001, 2002]),
        "serving": st.sampled_from(["", 0, 1]),
        "rsrp": st.sampled_from(["", -90, -91]),
    }
)


@settings(derandomize=True, database=None, max_examples=50, deadline=None)
@given(st.lists(ROW, max_size=12))
def test_any_rows_are_accounted_for_and_survive_an_export(read, rows):
    rows += drive(1, start_s=-999)
    survey, file = read(table(HEADER, rows)), io.BytesIO()
    assert len(survey.readings) + sum(survey.skipped.values()) == len(rows)
    write_csv(survey.scans, survey.readings, file)
    again = read(file.getvalue())
    assert (rows_of(again), again.skipped) == (rows_of(survey), {})


def test_a_radio_frozen_through_many_small_batches_is_left_out_of_training(read):
    survey = read(table(HEADER, drive(80, track="a", rsrp=lambda n: -80 - min(n, 30))))
    batches = survey.scans.with_columns(flag=pl.lit(None, pl.String), survey=pl.col("scan") // 5)
    assert to_tracks(batches, survey.readings).track.tolist() == [0] * 30
