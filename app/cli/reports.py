"""A model's measured errors, as tables."""

from typing import TYPE_CHECKING, Any

from app.cli import output
from app.cli.output import metres, percent, plural

if TYPE_CHECKING:
    from cellfix.shapes import Model

LOCALIZERS = {"fine": "Fine", "coarse": "Coarse", "wknn": "WKNN baseline"}
FIGURES = {"median_m": "Median", "mean_m": "Mean", "p67_m": "p67", "p90_m": "p90", "p95_m": "p95"}


def show_model(model: "Model") -> None:
    report = model["report"]
    output.say(f"Model {model['id']} of site {model['site']}{' (active)' if model['active'] else ''}", "bold")
    sizes = ", ".join(plural(report["data"][f"{noun}s"], noun) for noun in ("scan", "track", "cell", "square"))
    output.say(f"The {model['recipe']} recipe, on {sizes}.")
    show_errors(report, report["validation"]["windows"], "held-out window")
    for note in filter(None, (report["validation"]["note"], *report["notes"])):
        output.say(note)


def show_errors(scores: dict[str, Any], windows: int, noun: str) -> None:
    output.say(f"Measured on {plural(windows, noun)}, of which {percent(scores['refused_share'])} were refused:\n")
    rows = (
        (label, *(metres(errors[figure]) for figure in FIGURES), percent(errors["square_accuracy"]))
        for name, label in LOCALIZERS.items()
        if (errors := scores["errors"].get(name))
    )
    output.table(("Error", *FIGURES.values(), "Right square"), rows)
    output.say("")
    radii = ((percent(r["confidence"]), percent(r["coverage"]), metres(r["median_m"])) for r in scores["radius"])
    output.table(("Confidence", "Held the truth", "Median radius"), radii)
    output.say("")
