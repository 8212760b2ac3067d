"""Compile the hot loops now, so that the first job does not: `python -m models.warm_up`."""

from models.model import Model
from models.options import Options
from models.pipeline import fit_model
from models.simulator import simulate
from models.survey import Survey


def warm_up() -> None:
    options = Options(effort="quick", epochs=1)
    survey = Survey.of(simulate(scale=0.05, tracks=3, scans=60), options.square_m)
    Model.load(fit_model(survey, "standard", options))


if __name__ == "__main__":
    warm_up()
