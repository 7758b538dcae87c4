"""The plots of one protocol and track."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from datumwise.files import atomic

from .entries import Entry


def draw_plots(entries: Sequence[Entry], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    figures = {
        "learning-curves": _learning_curves(entries),
        "roc": _roc(entries),
        "by-table": _grid(pd.DataFrame({entry.detector.label: entry.by_table() for entry in entries}), "table"),
        "by-generator": _grid(
            pd.DataFrame({entry.detector.label: entry.by_generator for entry in entries}), "generator"
        ),
    }
    for name, figure in figures.items():
        with atomic(folder / f"{name}.png") as partial:
            figure.savefig(partial, dpi=90)


def _learning_curves(entries: Sequence[Entry]) -> Figure:
    """The paper's Figure 4. A run that stopped early drops out of the later epochs' mean."""
    across = min(4, len(entries))
    down = -(-len(entries) // across)
    figure = Figure((3.2 * across + 0.6, 2.4 * down + 0.5), layout="constrained")
    grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, entry in zip(grid, entries, strict=False):
        for name, key in ("training", "train_auc"), ("validation", "auc"):
            curves = pd.DataFrame([[epoch[key] for epoch in history] for history in entry.histories])
            epochs, mean, deviation = curves.columns + 1, curves.mean(), curves.std().fillna(0)
            axes.plot(epochs, mean, marker=".", label=name)
            axes.fill_between(epochs, mean - deviation, mean + deviation, alpha=0.2)
        axes.axhline(0.5, color="grey", linewidth=0.5)
        axes.set_title(entry.detector.label.rpartition("/")[2], fontsize=10, parse_math=False)
    for axes in grid[len(entries) :]:
        axes.set_axis_off()
    grid[0].legend()
    figure.supxlabel("Epoch")
    figure.supylabel("AUC, mean ± deviation over runs")
    return figure


def _roc(entries: Sequence[Entry]) -> Figure:
    figure = Figure((9, 5), layout="constrained")
    axes, alarms = figure.subplots(), np.linspace(0, 1, 101)
    for number, entry in enumerate(entries):
        curves = [roc_curve(rows.label, rows.logit)[:2] for _, rows in entry.scores.groupby(["fold", "seed"])]
        recall = np.mean([np.interp(alarms, *curve) for curve in curves], 0)
        axes.plot(alarms, recall, label=entry.detector.label, color=colormaps["tab20"](number % 20))
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.5)
    axes.set(xlabel="Real rows flagged", ylabel="Generated rows flagged, mean over folds", aspect="equal")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=9)
    return figure


def _grid(aucs: pd.DataFrame, by: str) -> Figure:
    """[tables or generators, detectors]"""
    figure = Figure((4.5 + 0.55 * len(aucs), 2 + 0.32 * aucs.shape[1]), layout="constrained")
    axes = figure.subplots()
    axes.imshow(aucs.T, cmap="RdBu", vmin=-0.2, vmax=1.2, aspect="auto")
    for (row, column), auc in np.ndenumerate(aucs.T.to_numpy()):
        axes.text(column, row, f"{auc:.2f}", ha="center", va="center", fontsize=8)
    axes.set_xticks(range(len(aucs)), aucs.index, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(aucs.shape[1]), aucs.columns, parse_math=False)
    axes.set_title(f"AUC by {by}")
    return figure
