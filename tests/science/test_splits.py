from dataclasses import replace

import numpy as np

from models.splits import folds, hold_out
from models.survey import Survey
from models.windows import first_scans
from tests.science.made import joined, track

SCANS = [[{"pci": 1, "rsrp": -90}]] * 100


def test_the_latest_whole_tracks_are_held_out_whatever_their_labels():
    tracks = joined(*(track(SCANS, label) for label in range(8)))
    survey = Survey.of(replace(tracks, track=7 - tracks.track), 15.0)
    held, split = hold_out(survey)

    assert split == "tracks"
    assert held.tolist() == [False] * 600 + [True] * 200
    assert folds(survey, 4).tolist() == np.repeat(range(4), 200).tolist()


def test_blocks_of_time_are_held_out_when_no_track_revisits_the_ground():
    for tracks in (track(SCANS * 2), joined(track(SCANS), track(SCANS, label=1, east_m=5000))):
        held, split = hold_out(Survey.of(tracks, 15.0))
        assert split == "time-blocks"
        assert np.flatnonzero(held)[:16].tolist() == [*range(30, 45), 90]


def test_windows_end_at_a_track_s_start_a_long_gap_or_thirty_scans():
    tracks = joined(track(SCANS[:40]), track(SCANS[:3], label=1))
    tracks.time_s[-1] += 200
    assert first_scans(tracks)[[0, 10, 39, 40, 41, 42]].tolist() == [0, 0, 10, 40, 40, 42]
