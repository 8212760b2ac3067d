"""Equations 1 to 7, and the windows that they are applied to."""

import numpy as np
import pytest
import torch

from models.experiments.protocols import as_published, held_out
from models.options import Options
from models.paper.augmentation import augmented, warped
from models.paper.lesson import newest_scans
from models.paper.networks import Resizer
from models.paper.pictures import Frame
from models.paper.settings import Settings
from models.scans import FIELDS, Tracks
from models.simulator import simulate
from models.survey import Survey


def settings(**options):
    return Settings.of(Options(**options))


def surveyed(scans):
    readings = [[reading.get(field, np.nan) for field in FIELDS] for scan in scans for reading in scan]
    start, count = np.cumsum([0, *map(len, scans)]), len(scans)
    place = np.full(count, 51.0), np.full(count, 7.0)
    return Survey.of(Tracks(np.zeros(count, int), np.arange(count) * 1.0, *place, start, np.array(readings)), 15.0)


@pytest.fixture(scope="module")
def three_scans():
    return surveyed(
        [
            [{"pci": 9, "rssi": -60, "rsrp": -90, "rsrq": -8}, {"pci": 4, "rsrp": -110, "rsrq": -15}],
            [{"pci": 9, "rssi": -63, "rsrp": -92, "rsrq": -16}, {"pci": 7, "rssi": -80}],
            [{"pci": 9, "rssi": -61, "rsrp": -95}, {"pci": 4, "rsrp": -104, "rsrq": -9}],
        ]
    )


def test_pixels_match_a_case_worked_by_hand(three_scans):
    # PCI 4 has no RSSI: -110 + 15 + 17 = -78, and -104 + 9 + 17 = -78. Its RSRQ lies 3 from its mean; PCI 9's, 4.
    rows = [
        [72, 40, 3, 0, 0, 0, 90, 60, 4],
        [0, 0, 3, 70, 0, 0, 87, 58, 4],
        [72, 46, 3, 0, 0, 0, 89, 55, 4],
    ]
    whole, first = Frame.of(three_scans, settings()).pictures(three_scans, np.array([2, 0]))
    assert whole.tolist() == np.repeat(rows, 10, axis=0).tolist()
    assert first.tolist() == [[72, 40, 0, 0, 0, 0, 90, 60, 0]] * 30


def test_the_most_heard_cells_are_kept_and_the_bandwidth_sets_a_derived_rssi(three_scans):
    frame = Frame.of(three_scans, settings(max_cells=2, resource_blocks=100))
    assert frame.pictures(three_scans, np.array([2]))[0, 0].tolist() == [75, 40, 3, 90, 60, 4]


@pytest.mark.parametrize(
    ("fingerprint", "columns"),
    [("rssi-branch", [0, 2, 3, 5]), ("rsrp-branch", [1, 2, 4, 5]), ("united-direct", [0, 1, 2, 3, 4, 5])],
)
def test_a_fingerprint_is_its_columns_resized(fingerprint, columns):
    pictures = torch.randint(256, (2, 30, 6), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.interpolate(pictures[:, None, :, columns] / 255, (224, 224), mode="bilinear")
    resizer = Resizer(2, fingerprint, settings())
    assert torch.allclose(resizer.eval()(pictures), expected, atol=1e-4)
    assert not torch.allclose(resizer.train()(pictures), expected, atol=0.1)
    assert torch.allclose(Resizer(2, fingerprint, settings(augment=False)).train()(pictures), expected, atol=1e-4)


def test_augmentation_enlarges_turns_and_crops():
    torch.manual_seed(0)
    ramp = torch.arange(80.0).expand(200, 1, 80, 80)
    enlarged = torch.nn.functional.interpolate(ramp[:1], (100, 100), mode="bilinear")
    corner = warped(ramp[:1], torch.zeros(1), torch.full((1, 2), -0.25))
    assert torch.allclose(corner[..., 1:, 1:], enlarged[..., 1:80, 1:80], atol=1e-3)

    images = augmented(ramp)[:, 0]
    across, down = images[:, 40, 41] - images[:, 40, 40], images[:, 41, 40] - images[:, 40, 40]
    assert torch.allclose(across.hypot(down), torch.tensor(1 / 1.25), atol=1e-3)
    degrees = down.atan2(across).rad2deg()
    assert -15.01 < degrees.min() < -14
    assert 14 < degrees.max() < 15.01
    assert images[:, 40, 40].std() > 3


def test_stays_are_cut_and_drives_slide(squares):
    assert newest_scans(Survey.of(squares, 60.0)).tolist() == list(range(29, len(squares), 30))
    drive = simulate(scale=0.05, tracks=2, scans=50)
    assert newest_scans(Survey.of(drive, 15.0)).tolist() == list(range(100))


def test_held_out_windows_share_no_track(survey):
    problem = held_out(Survey.of(survey, 15.0), 10_000)
    training, validation, test = (problem.scans_of(part) for part in problem[2:5])
    assert sorted(np.concatenate((training, validation, test))) == list(range(len(survey)))
    assert survey.track[problem.known].max() < survey.track[test].min()
    assert problem.picking is problem.validation


def test_the_published_protocol_shuffles_disjoint_windows_and_takes_the_deviation_by_square(squares):
    survey = Survey.of(squares, 60.0)
    problem = as_published(survey, 10_000, seed=0)
    assert [len(part) for part in problem[2:5]] == [19, 6, 7]
    assert sum(len(problem.scans_of(part)) for part in problem[2:5]) == len(survey)
    assert set(squares.track[problem.test]) & set(squares.track[problem.training])
    assert problem.picking is problem.test

    cells = Frame.of(survey.select(problem.scans_of(problem.training)), settings()).cells
    in_square = (squares.lat == squares.lat[problem.test[-1]]) & (squares.lon == squares.lon[problem.test[-1]])
    rsrq = squares.readings[:, FIELDS.index("rsrq")]
    heard = [rsrq[in_square[squares.scan_of_reading] & (survey.cell == cell)] for cell in cells]
    expected = [round(values.std()) if len(values) else 0 for values in heard]
    assert problem.pictures(settings())[-1, :, 2::3].tolist() == [expected] * 30
