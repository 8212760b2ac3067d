"""Every study, at a tiny size, through the command."""

import polars as pl
import pytest
from PIL import Image
from typer.testing import CliRunner

from app.cli import cli
from models.errors import UntrainableError
from models.experiments.running import Experiment, run_study
from models.experiments.studies import METHODS
from models.options import Options
from models.simulator import csv_bytes, simulate

TINY = ["--epochs", "1", "--image-size", "16", "--square-m", "60", "--repeats", "1"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, squares):
    folder = tmp_path_factory.mktemp("experiments")
    (folder / "survey.csv").write_bytes(csv_bytes(squares))
    return folder


def command(folder, *arguments):
    return CliRunner().invoke(cli, ["experiment", str(folder / "survey.csv"), "-o", str(folder), *TINY, *arguments])


def study(folder, name, *arguments, suffix=""):
    result = command(folder, "--study", name, *arguments)
    assert result.exit_code == 0, (result.output, result.exception)
    with Image.open(folder / f"{name}{suffix}.png") as figure:
        assert len(figure.getcolors(2**24)) > 2
    return pl.read_csv(folder / f"{name}{suffix}.csv")


def test_stability(folder):
    table = study(folder, "stability")
    assert table["level"].to_list() == ["RSRP", "RSSI"]
    assert table["places"].to_list() == [16, 16]
    assert table["median_deviation_db"].is_between(1, 8).all()


def test_fingerprint(folder):
    table = study(folder, "fingerprint", "--values", "60")
    assert (table["fingerprint"].n_unique(), len(table)) == (4, 8)


@pytest.mark.parametrize(
    ("name", "value"), [("learning-rate", 0.01), ("activation", "tanh"), ("hidden-layers", 1), ("batch-size", 8)]
)
def test_a_setting_is_studied_coarse_against_fine(folder, name, value):
    table = study(folder, name, "--values", str(value))
    assert table.select(name.replace("-", "_"), "localizer").rows() == [(value, "coarse"), (value, "fine")]
    assert table["mean_m"].is_finite().all()


def test_comparison(folder):
    table = study(folder, "comparison", "--effort", "quick")
    assert tuple(table["method"].unique(maintain_order=True)) == METHODS
    needs_no_epochs = table.filter(pl.col("method").is_in(["knn", "wknn", "svm", "grnn", "standard"]))
    assert (needs_no_epochs["square_accuracy"] > 0.4).all()  # Chance is 0.25.


def test_as_published_reports_the_best_run_and_says_that_it_is_optimistic(folder):
    arguments = ("--as-published", "--repeats", "3", "--values", "knn,mlp", "--max-windows", "5")
    table = study(folder, "comparison", *arguments, suffix="-as-published")
    runs = pl.read_csv(folder / "comparison-as-published-runs.csv")
    assert runs.filter(method="knn")["seed"].to_list() == [0, 1, 2]
    best = runs.group_by("method", maintain_order=True).agg(pl.col("square_accuracy").max())
    assert table.select("method", "square_accuracy").equals(best)
    assert set(table["protocol"]) == {"as published (optimistic)"}


def test_a_study_resumes_and_gives_what_an_unbroken_one_does(squares, tmp_path):
    def run(folder, progress=lambda *_: None, tracks=squares):
        experiment = Experiment(tracks, tmp_path / folder, Options(60.0, epochs=1, image_size=16), repeats=2)
        return run_study(experiment, "comparison", ["cnn"], progress).drop("cpu_s")

    def interrupt(fraction, point):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run("broken", interrupt)
    (kept,) = (tmp_path / "broken" / "runs").iterdir()
    written = kept.stat().st_mtime_ns
    assert run("broken").equals(run("whole"))
    assert kept.stat().st_mtime_ns == written

    run("broken", tracks=squares.select(squares.track > 0))
    assert len(list(kept.parent.iterdir())) == 4


def test_a_quick_method_is_a_small_part_of_the_progress(squares, tmp_path):
    def stop_after_the_first_run(fraction, point):
        raise KeyboardInterrupt(fraction)

    with pytest.raises(KeyboardInterrupt) as stopped:
        run_study(Experiment(squares, tmp_path, repeats=1), "comparison", ["knn", "paper"], stop_after_the_first_run)
    assert 0 < stopped.value.args[0] < 0.2


def test_stability_needs_a_device_that_stayed(tmp_path):
    with pytest.raises(UntrainableError, match="Record standing still"):
        run_study(Experiment(simulate(scale=0.05, tracks=2, scans=50), tmp_path), "stability")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--study", "colour"], "no study 'colour'"),
        (["--option", "depth=3"], "no option 'depth'"),
        (["--option", "batch_size=1"], "batch_size: "),
        (["--values", "1,2"], "exactly one --study"),
        (["--study", "comparison", "--values", "forest"], "no method 'forest'"),
        (["--study", "activation", "--values", "gelu"], "selu"),
    ],
)
def test_mistakes_are_named(folder, arguments, message):
    result = command(folder, *arguments)
    assert result.exit_code == 2
    assert message in result.output
