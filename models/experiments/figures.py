"""A figure for each study."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from models.experiments.stability import SHOWN_PLACES, STEADY_DB, Stability
from models.experiments.studies import Study

COLOURS = {"RSSI": "C1", "RSRP": "C0"}
PLACE_STYLES = ("-", "--", ":")


def study_figure(study: Study, table: pl.DataFrame, caption: str) -> Figure:
    """Bars of square accuracy and of mean error. The fingerprint study shows coarse localizers, as the paper does."""
    x, series = pl.col(study.varied).cast(pl.String), pl.col("localizer")
    if study.fingerprints:
        table, series = table.filter(localizer="coarse"), pl.col("fingerprint")
    elif study.varied == "method":
        x, series = pl.concat_str("method", "localizer", separator="\n"), pl.lit("")
    table = table.with_columns(x=x, series=series, percent=100 * pl.col("square_accuracy"))
    ticks, groups = table["x"].unique(maintain_order=True).to_list(), table.partition_by("series")

    figure = Figure((14, 4.5), layout="constrained")
    figure.suptitle(f"{study.title}\n{caption}")
    panels = {"percent": "Square accuracy, %", "mean_m": "Mean error, m"}
    for axes, (column, label) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        width = 0.8 / len(groups)
        for index, group in enumerate(groups):
            places = np.array([ticks.index(tick) for tick in group["x"]]) + width * (index + 0.5) - 0.4
            axes.bar(places, group[column].cast(pl.Float64).to_numpy(), width, label=group["series"][0])
        axes.set_xticks(range(len(ticks)), ticks)
        axes.set(xlabel=study.varied, ylabel=label)
    if len(groups) > 1:
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=len(groups))
    return figure


def stability_figure(stability: Stability) -> Figure:
    figure = Figure((14, 4.5), layout="constrained")
    figure.suptitle("Signal stability (figures 1 to 3)")
    still, road, spread = figure.subplots(1, 3)
    longest = stability.deviations.sort("readings", descending=True, maintain_order=True)["place"]
    for number, place in enumerate(longest.unique(maintain_order=True)[:SHOWN_PLACES]):
        _lines(still, stability.places.filter(place=place), "time_s", PLACE_STYLES[number])
    still.set(title="In the squares of the longest stays", xlabel="Seconds", ylabel="dBm")
    if stability.road["distance_m"].n_unique() > 1:
        _lines(road, stability.road, "distance_m", ".-")
    else:
        road.text(0.5, 0.5, "No track moves", ha="center")
    road.set(title="Along a track", xlabel="Metres", ylabel="dBm")
    for (level,), rows in stability.deviations.group_by("level", maintain_order=True):
        spread.ecdf(rows["deviation_db"].to_numpy(), color=COLOURS[level], label=level)
    spread.axvline(STEADY_DB, color="grey", linewidth=0.5)
    spread.set(title="Over all stays", xlabel="Standard deviation, dB", ylabel="Share of stays")
    spread.legend()
    return figure


def _lines(axes: Axes, levels: pl.DataFrame, x: str, style: str) -> None:
    for (level,), rows in levels.group_by("level", maintain_order=True):
        axes.plot(rows[x].to_numpy(), rows["dbm"].to_numpy(), style, color=COLOURS[level], linewidth=1)
