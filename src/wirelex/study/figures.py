"""The results as SVG figures. The same results give the same bytes."""

import io
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from wirelex.study.folder import file_name
from wirelex.study.results import Results
from wirelex.study.verdict import HEADLINES
from wirelex.text import inert

# Okabe and Ito's colours, which the colour-blind can tell apart; the dashes serve in grey print.
_COLOURS = ("#0072b2", "#009e73", "#56b4e9", "#e69f00", "#d55e00", "#cc79a7", "#000000", "#999999")
_DASHES = ("-", "--", "-.", (0, (1, 1)))
_STYLE = {
    **{"svg.hashsalt": "wirelex", "svg.fonttype": "none", "font.size": 9, "axes.titlesize": 10},
    **{"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False},
    **{"grid.color": "#e4e7ec", "axes.axisbelow": True, "figure.constrained_layout.use": True},
    **{"text.parse_math": False, "text.usetex": False},  # a label is text, never markup
}
_SHOWN_COLUMNS = 12
_LONGEST_LABEL = 34
_MOST_NUMBERED_CLASSES = 24


def figures(results: Results) -> dict[str, str]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the viewer's fonts draw the text
        return {name: _svg(figure) for name, figure in _drawn(results)}


def _drawn(results: Results) -> Iterator[tuple[str, Figure]]:
    yield "headline", _headline(results)
    yield "roc", _roc(results)
    yield "precision-recall", _precision_recall(results)
    for at, (name, method) in enumerate(results["methods"].items()):
        yield f"confusion-{file_name(name)}", _confusion(name, results["classes"], np.array(method["confusion"]))
        for unit, losses in method["importance"].items():
            yield f"importance-{unit}-{file_name(name)}", _importance(f"{_label(name)}: {unit}", losses, _colour(at))


def _headline(results: Results) -> Figure:
    key, methods = results["verdict"]["figure"], results["methods"]
    figure, axes = _figure(8, 0.9 + 0.36 * len(methods))
    for at, method in enumerate(methods.values()):
        found = method["overall"][key]
        axes.plot([found["low"], found["high"]], [at, at], color=_colour(at), linewidth=2.5)
        axes.plot(found["value"], at, "o", color=_colour(at), markersize=8)
        axes.plot(found["by_seed"], [at] * len(found["by_seed"]), "|", color="black", markersize=7)
    axes.set_yticks(range(len(methods)), map(_label, methods))
    axes.set(ylim=(len(methods) - 0.5, -0.5), xlabel=f"{HEADLINES[key]} (bar: 95% interval; ticks: seeds)")
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.grid(axis="x")
    return figure


def _roc(results: Results) -> Figure:
    figure, axes = _curves(results, "false_alarm_rate", "detection")
    axes.set(xscale="log", xlim=(1e-4, 1), xlabel="False-alarm rate", ylabel="Detection", title="ROC, by score")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda rate, _: f"{100 * rate:g}%"))
    return figure


def _precision_recall(results: Results) -> Figure:
    figure, axes = _curves(results, "recall", "precision")
    axes.set(xlabel="Recall", ylabel="Precision", title="Precision against recall, at the test's share of attacks")
    return figure


def _curves(results: Results, across: str, up: str) -> tuple[Figure, Axes]:
    figure, axes = _figure(5, 4.2)
    for at, (name, method) in enumerate(results["methods"].items()):
        style: dict[str, Any] = {"color": _colour(at), "linestyle": _DASHES[at % len(_DASHES)], "label": _label(name)}
        axes.plot(results["curves"][across], method["curves"][up], **style)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid()
    figure.legend(loc="outside lower center", ncols=2 if max(map(len, results["methods"])) > 18 else 3)
    return figure, axes


def _confusion(method: str, classes: list[str], counts: np.ndarray) -> Figure:
    true, named = np.flatnonzero(counts.sum(axis=1)), np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
    counts = counts[np.ix_(true, named)]
    shares = counts / counts.sum(axis=1, keepdims=True)
    figure, axes = _figure(min(2.8 + 0.32 * len(named), 12) + 0.8 * (len(named) < 6), min(2.2 + 0.26 * len(true), 11))
    axes.pcolormesh(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1), edgecolors="white", linewidth=0.5)
    if len(named) <= _MOST_NUMBERED_CLASSES:
        for row, column in zip(*np.nonzero(counts), strict=True):
            count, ink = counts[row, column], "white" if shares[row, column] > 0.35 else "black"
            text = f"{count / 1000:.0f}k" if count >= 10_000 else f"{count:.0f}" if count >= 1 else "<1"
            axes.text(column + 0.5, row + 0.5, text, color=ink, ha="center", va="center", fontsize=7)
    ends: dict[str, Any] = {"ha": "right", "rotation_mode": "anchor", "rotation": 45}
    axes.set_xticks(np.arange(len(named)) + 0.5, [_label(classes[at]) for at in named], fontsize=8, **ends)
    axes.set_yticks(np.arange(len(true)) + 0.5, [_label(classes[at]) for at in true], fontsize=8)
    axes.set(title=_label(method), xlabel="Named as", ylabel="True class", ylim=(len(true), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def _importance(title: str, losses: dict[str, float], colour: str) -> Figure:
    names = list(losses)[:_SHOWN_COLUMNS]
    figure, axes = _figure(3.8, 3.2)
    axes.barh(range(len(names)), [losses[name] for name in names], color=colour, height=0.7)
    axes.set_yticks(range(len(names)), [_label(name, 24) for name in names])
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel="Probability lost")
    axes.locator_params(axis="x", nbins=4)
    axes.grid(axis="x")
    figure.suptitle(title, fontsize=10)
    return figure


def _figure(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height))
    return figure, figure.add_subplot()


def _colour(method: int) -> str:
    return _COLOURS[method % len(_COLOURS)]


def _label(text: str, longest: int = _LONGEST_LABEL) -> str:
    text = inert(text)
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return text.getvalue()
