"""Training on a GPU gives models that are served on a CPU, and the same one from the same seed."""

from typing import get_args

import numpy as np
import pytest
import torch

from models.evaluation import spread_over, try_model
from models.experiments.baselines import BASELINES
from models.experiments.protocols import held_out
from models.image import draw
from models.localizers import RECIPES, fit_localizers, open_localizers
from models.model import Model
from models.options import Fingerprint, Options
from models.paper import hardware
from models.paper.settings import Settings
from models.pipeline import train
from models.progress import unwatched
from models.splits import hold_out
from models.survey import Survey

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA device")


@pytest.fixture(params=[torch.bfloat16, torch.float16], ids=str)
def either_half_type(request, monkeypatch):
    """float16 is what GPUs before Ampere get."""
    if request.param == torch.bfloat16 and not torch.cuda.is_bf16_supported(including_emulation=False):
        pytest.skip("This GPU has no bfloat16")
    monkeypatch.setattr(hardware, "half_type", lambda device: request.param)


@pytest.mark.usefixtures("either_half_type")
def test_a_job_gives_a_model_that_locates(squares):
    options = Options(60.0, epochs=30, image_size=32, augment=False, batch_size=8)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    model = Model.load(train(squares, "paper", options))
    assert torch.cuda.max_memory_allocated() > before
    assert np.median(try_model(model, squares, spread_over(squares, 40)).errors_m("fine")) < 30


@pytest.mark.parametrize("fingerprint", get_args(Fingerprint)[-2:])
def test_onnx_runtime_answers_as_the_gpu_did(squares, fingerprint):
    survey = Survey.of(squares, 60.0)
    options = Options(60.0, epochs=10, batch_size=8, fingerprint=fingerprint)
    parts, trials, _ = fit_localizers("paper", survey, options, unwatched)
    later = survey.select(hold_out(survey)[0])
    (served,) = open_localizers("paper", parts).score([draw(survey.table, later.tracks.window(0, 29))[0]])
    trained, _ = trials[29]
    assert np.allclose([served.coarse, served.fine], [trained.coarse, trained.fine], atol=0.05)  # bfloat16's rounding


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_seed_decides_the_model(squares, recipe):
    def digest(seed):
        parts = fit_localizers(recipe, Survey.of(squares, 60.0), Options(60.0, seed, "quick"), unwatched).parts
        return {name: hash(part.tobytes()) for name, part in parts.items()}

    assert digest(1) == digest(1) != digest(2)


@pytest.mark.parametrize("image_size", [16, 100, 224])
@pytest.mark.parametrize("method", ["mlp", "cnn"])
def test_a_seed_decides_a_baseline(squares, method, image_size):
    problem, settings = held_out(Survey.of(squares, 60.0), 100), Settings(5, 5, image_size=image_size, batch_size=8)

    def positions(seed):
        torch.manual_seed(seed)
        return BASELINES[method](problem, settings, unwatched).position.tolist()

    assert positions(1) == positions(1) != positions(2)
