"""The `standard` recipe on simulated drives, judged on later ones."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from models.archive import json_part, pack, read_json, unpack
from models.errors import CorruptModelError, NotHereError
from models.evaluation import evaluate
from models.image import draw
from models.localizers import open_network
from models.model import Model
from models.options import Options
from models.pipeline import fit_model, train
from models.room import ROOM_BYTES, ROOMS
from models.scans import PCI, Query
from models.simulator import simulate
from models.standard.evidence import gather
from models.standard.networks import Localizers
from models.standard.recipe import export_localizers
from models.survey import Survey
from tests.science.made import joined, located, window, with_readings

WORLD = {"seed": 3, "scale": 0.2}
SURVEY = simulate(**WORLD, tracks=12, scans=250)
LATER = simulate(**WORLD, tracks=4, scans=250, track_seed=1)


@pytest.fixture(scope="module")
def content():
    return train(SURVEY, "standard", Options(effort="quick"))


@pytest.fixture(scope="module")
def model(content):
    return Model.load(content)


def test_the_fine_localizer_beats_the_coarse_one_and_halves_the_error_of_wknn(model):
    errors = {name: figures["mean_m"] for name, figures in model.report["errors"].items()}
    assert errors["fine"] < 0.9 * errors["coarse"]
    assert errors["fine"] < 0.5 * errors["wknn"]


def test_the_report_foretells_the_error_on_later_tracks(model):
    promised, found = model.report["errors"]["fine"], evaluate(model, LATER)["errors"]["fine"]
    assert model.report["validation"]["split"] == "tracks"
    assert 1 / 1.5 < promised["median_m"] / found["median_m"] < 1.5
    assert promised["by_window_length"][-1]["mean_m"] < promised["by_window_length"][0]["mean_m"]


def test_squares_to_survey_next_were_seen_once_or_confused(model):
    names = [model.grid.describe(*square)["square"] for square in model.coverage.squares]
    suggestions = model.report["survey_next"]
    assert suggestions
    for suggestion in suggestions:
        square = names.index(suggestion["square"])
        if "one track" in suggestion["reason"]:
            assert model.coverage.tracks[square] == 1
        else:
            assert model.coverage.error_m[square] > 3 * model.report["errors"]["fine"]["median_m"]


@pytest.mark.parametrize(("confidence", "least", "most"), [(0.5, 0.45, 0.78), (0.9, 0.83, 0.98), (0.99, 0.96, 1)])
def test_the_radius_holds_as_often_as_it_says(model, confidence, least, most):
    """It allows for drift, which these simulated tracks lack, so it errs on the wide side."""
    error_m, radius_m = located(model, LATER, every=2, confidence=confidence)
    assert least <= (error_m <= radius_m).mean() <= most
    assert radius_m.max() > 2 * radius_m.min()


@pytest.mark.parametrize(
    ("tracks", "factor"),
    [
        (replace(LATER.select(np.arange(len(LATER))[::-1]), time_s=-LATER.time_s[::-1]), 1.6),
        (replace(LATER, time_s=LATER.time_s * 4), 2),
        (replace(LATER, time_s=LATER.time_s * np.nan), 1.2),
        (replace(LATER, time_s=LATER.time_s // 2 * 2), 1.5),
        (with_readings(LATER, rsrp=lambda level: level - 6, rssi=lambda level: level - 6), 1.6),
        (with_readings(LATER, eci=np.nan, earfcn=np.nan, serving=np.nan), 1.6),
        (with_readings(LATER, rsrp=np.nan, rsrq=np.nan, sinr=np.nan, ta=np.nan), 3),
    ],
    ids=["backwards", "slower", "untimed", "repeated times", "weaker", "PCIs alone", "RSSI alone"],
)
def test_other_journeys_and_devices_are_located_nearly_as_well(model, tracks, factor):
    assert np.median(located(model, tracks)[0]) < factor * np.median(located(model, LATER)[0])


def test_the_grid_is_a_distribution_led_by_the_centroid(model):
    for scans in (LATER.window(100, 100), LATER.window(0, 249)):
        everything, few = model.locate(scans, 0, 0.9), model.locate(scans, 3, 0.9)
        probabilities = [square["probability"] for square in everything.grid]
        assert sum(probabilities) == pytest.approx(1, abs=1e-5)
        assert probabilities == sorted(probabilities, reverse=True)
        assert few.grid == everything.grid[:3]
        assert few.centroid == (few.grid[0]["lat"], few.grid[0]["lon"])


def test_windows_get_the_same_answers_together_as_alone(model):
    stranger = window([{"pci": max(set(range(504)) - model.pcis)}])
    queries = [Query(LATER.window(first, first + length), length, 0.8) for length in (0, 29) for first in (5, 300)]
    alone = [model.locate(*query) for query in queries]
    first, refusal, *rest = model.locate_all([queries[0], Query(stranger, 1, 0.9), *queries[1:]])
    assert [first, *rest] == alone
    assert isinstance(refusal, NotHereError)


@pytest.mark.parametrize("words", [ROOM_BYTES // 8, 500, 1], ids=["full size", "small", "none"])
def test_an_answer_does_not_depend_on_the_scratch_memory(model, monkeypatch, words):
    windows = [LATER.window(first, first + length) for length in (0, 3, 29) for first in (5, 300, 600)]
    windows += [replace(scans, time_s=scans.time_s * 11) for scans in windows]
    expected = [model.locate(scans, 0, 0.9) for scans in windows]
    for litter in (0, -1, 0x0000_0003_0000_0002):
        monkeypatch.setattr(ROOMS, "pair", np.full((2, words), litter))
        assert [model.locate(scans, 0, 0.9) for scans in windows] == expected


def test_windows_from_elsewhere_are_refused_though_they_share_channels_and_some_pcis(model):
    towns = [simulate(seed=seed, tracks=2, scans=200) for seed in range(8, 16)]
    assert np.mean([np.isin(town.readings[:, PCI], list(model.pcis)).mean() for town in towns]) > 0.02
    assert np.mean([np.isnan(located(model, town)[0]) for town in towns]) > 0.98


def test_an_unknown_cell_among_known_ones_gives_an_answer_and_a_warning(model):
    scans, stranger = LATER.window(70, 99), max(set(range(504)) - model.pcis)
    readings = scans.readings.copy()
    readings[-1, PCI] = stranger
    fix, plain = model.locate(replace(scans, readings=readings), 1, 0.9), model.locate(scans, 1, 0.9)
    assert (fix.lat, fix.lon) == pytest.approx((plain.lat, plain.lon), abs=2e-4)
    assert f"PCI {stranger}" in fix.warnings[0]


def test_a_device_that_has_left_the_site_is_refused(model):
    known, stranger = {"eci": min(model.ecis), "serving": 1}, {"pci": max(set(range(504)) - model.pcis)}
    assert model.locate(window([known], [stranger], time_s=[0, 5]), 1, 0.9).radius_m > 0
    with pytest.raises(NotHereError, match="last 30 s"):
        model.locate(window([known], [stranger], time_s=[0, 60]), 1, 0.9)


def test_the_exported_networks_agree_with_torch(model):
    torch.manual_seed(0)
    localizers, served = Localizers(), model.localizers
    for parameter in localizers.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    localizers.fine.trust.fill_(0.6)
    network = open_network(export_localizers(localizers))
    for scans in (LATER.window(0, 29), LATER.window(300, 300), window([{"eci": min(model.ecis)}])):
        evidence = gather(served.tables, draw(model.table, scans)[0])
        inputs = {name: getattr(evidence, name) for name in ("pixels", "square", "journey")}
        expected = localizers(**{name: torch.from_numpy(array) for name, array in inputs.items()})
        np.testing.assert_allclose(network.run(None, inputs)[0], expected.detach(), atol=1e-5)


@pytest.mark.parametrize(
    ("survey", "most_m"),
    [(SURVEY.select(np.arange(250)), 8), (simulate(scale=0.05, kind="squares", squares=6, tracks=6, scans=60), 3)],
    ids=["one drive", "one stay in each square"],
)
def test_ground_that_was_surveyed_once_is_mapped_sharply_and_given_a_cautious_radius(survey, most_m):
    model = Model.load(fit_model(Survey.of(survey, 15.0), "standard", Options(effort="quick", epochs=1)))
    error_m, radius_m = located(model, survey)
    assert error_m.mean() < most_m
    assert np.median(radius_m) > 15
    assert "surveyed only once" in model.report["notes"][0]


def test_two_operators_in_one_site_are_each_located():
    def rival(tracks):
        return with_readings(
            replace(tracks, track=tracks.track + 100, lon=2 * SURVEY.lon.mean() - tracks.lon),
            eci=lambda eci: eci + 1_000_000,
            pci=lambda pci: np.where(pci == SURVEY.readings[0, PCI], pci, (pci + 250) % 504),
        )

    model = Model.load(train(joined(SURVEY, rival(SURVEY)), "standard", Options(effort="quick", epochs=1)))
    assert set(model.table.operator) == {0, 1}
    assert max(np.median(located(model, tracks)[0]) for tracks in (LATER, rival(LATER))) < 15


def test_damaged_and_future_models_are_refused(content):
    parts = unpack(content)
    future = parts | {"model.json": json_part(read_json(parts, "model.json") | {"format_version": 2})}
    partial = {name: part for name, part in parts.items() if name != "radio/cell"}
    for broken, reason in (
        (content[:-500], "unpacked"),
        (pack(future), "later release"),
        (pack(partial), "radio/cell"),
    ):
        with pytest.raises(CorruptModelError, match=reason):
            Model.load(broken)


def test_a_stored_model_of_format_1_still_answers_as_it_did():
    """The file was trained once, on simulated drives, and must never be made again."""
    model = Model.load((Path(__file__).parent / "format-1.model").read_bytes())
    assert model.report["data"]["scans"] == 600
    scans = (
        [{"earfcn": 6300, "pci": pci, "eci": eci, "serving": 1, "rsrp": own}, {"earfcn": 6300, **other}]
        for pci, eci, own, other in (
            (292, 197160962, -90, {"pci": 286, "rsrp": -90}),
            (292, 197160962, -94, {"pci": 286, "rsrp": -91}),
            (286, 75661314, -96, {"pci": 204, "rsrp": -98}),
        )
    )
    fix = model.locate(window(*scans, time_s=[0, 2, 4]), 1, 0.9)
    assert (fix.lat, fix.lon) == pytest.approx((20.06728, -78.27244), abs=5e-5)
    assert fix.radius_m == pytest.approx(59, rel=0.1)
