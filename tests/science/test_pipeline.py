from dataclasses import replace

import numpy as np
import pytest

from models.archive import unpack
from models.errors import UntrainableError
from models.model import Model
from models.options import Options
from models.pipeline import fit_model, reason_to_keep, run_stage, train
from models.progress import unwatched
from models.simulator import simulate
from models.survey import Survey
from tests.science.made import joined, located, track

QUICK = Options(effort="quick", epochs=1)
WORLD = {"scale": 0.05, "scans": 100}
SURVEY = simulate(**WORLD, tracks=6)
SCAN = [{"pci": 1, "rsrp": -90}]


@pytest.fixture(scope="module")
def content():
    return fit_model(Survey.of(SURVEY, 15.0), "standard", QUICK)


@pytest.mark.parametrize(
    ("tracks", "reason"),
    [
        (track([SCAN] * 29), "Too little data: .* the site has 29"),
        (track([SCAN] * 100, east_m=-5, step_m=0.1), "one square"),
        (joined(track([SCAN] * 50), track([SCAN] * 5, label=1, east_m=2e6)), "km from the site's middle"),
        (track([[{"pci": pci, "rsrp": -90}] for pci in range(100)]), "No usable cell"),
    ],
)
def test_a_survey_that_cannot_give_a_model_says_why(tracks, reason):
    with pytest.raises(UntrainableError, match=reason):
        train(tracks, "standard", QUICK)


def test_the_least_survey_trains_and_its_report_says_what_one_track_cannot_show():
    model = Model.load(train(SURVEY.select(np.arange(30)), "standard", QUICK))
    assert model.report["validation"]["split"] == "time-blocks"
    assert "cannot show" in model.report["validation"]["note"]
    assert np.median(located(model, SURVEY.select(np.arange(30)))[0]) < 20


def test_the_same_seed_gives_the_same_model(content):
    np.testing.assert_equal(unpack(fit_model(Survey.of(SURVEY, 15.0), "standard", QUICK)), unpack(content))


def test_the_radius_widens_outside_the_surveyed_area():
    tracks, later = (simulate(scale=0.3, tracks=count, scans=250, track_seed=count) for count in (14, 4))
    edge = np.quantile(tracks.lon, 0.7)
    survey = Survey.of(tracks.select(tracks.lon < edge), 15.0)

    def widening(seed):
        model = Model.load(fit_model(survey, "standard", Options(seed=seed, effort="quick")))
        radius_m = np.nan_to_num(located(model, later, every=1)[1], nan=np.inf)
        return np.median(radius_m[later.lon > edge + 5e-4]) / np.median(radius_m[later.lon < edge])

    assert np.median([widening(seed) for seed in range(3)]) > 2  # One seed's runs from about 2 to 10.


def test_only_a_clearly_worse_model_is_kept_from_replacing_the_active_one(content):
    def later(weeks, tracks):
        drives = simulate(**WORLD, tracks=tracks, track_seed=weeks)
        return replace(drives, track=drives.track + 100 * weeks)

    def reason(tracks):
        validation = run_stage("validation", tracks, "standard", QUICK, {}, unwatched)
        return reason_to_keep(Model.load(content), tracks, {"validation": validation})

    misplaced = replace(later(1, 9), lat=later(1, 9).lat + 0.002)
    assert reason(joined(SURVEY, later(2, 2))) is None
    assert "The active model stays" in reason(joined(misplaced, later(2, 3)))
    assert reason(joined(replace(misplaced, time_s=misplaced.time_s - 1e8), SURVEY)) is None  # Nothing is newer.
