"""The results as tables. Each is declared once, and shown in the report, as CSV and as LaTeX."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from wirelex.study.metrics import ATTACK_SHARES, FALSE_ALARMS, WELL_SUPPORTED
from wirelex.study.results import Results
from wirelex.study.verdict import HEADLINES
from wirelex.text import inert

# Text, a count, a plain number, an estimate with its interval, or nothing.
Cell = str | int | float | Mapping[str, Any] | None

_NAMING = {
    "accuracy": "Accuracy",
    "macro_precision": "Macro precision",
    "macro_recall": "Macro recall",
    "macro_f1": "Macro-F1",
    "weighted_f1": "Weighted F1",
    "mcc": "MCC",
    "macro_precision_large": f"Macro precision, classes of {WELL_SUPPORTED}+ test rows",
    "macro_recall_large": f"Macro recall, classes of {WELL_SUPPORTED}+ test rows",
    "macro_f1_large": f"Macro-F1, classes of {WELL_SUPPORTED}+ test rows",
    "macro_f1_new": "Macro-F1, rows without a twin in training",
    "false_alarm_rate": "False-alarm rate",
    "miss_rate": "Miss rate",
    **{f"precision_at_{share}_attacks": f"Precision if {share} of flows were attacks" for share in ATTACK_SHARES},
}
_RANKING = {
    "roc_auc": "ROC-AUC",
    "pr_auc": "PR-AUC",
    **{f"detection_at_{share}": f"Detection at {share} false alarms" for share in FALSE_ALARMS},
}
_FIXED = {
    f"fixed_{share}_{name}": f"Threshold for {share}: {name.replace('_', ' ')}"
    for share in FALSE_ALARMS
    for name in ("detection", "false_alarms", "accuracy")
}
_COST = {
    "training_seconds": ("Training (s)", 1),
    "training_processor_seconds": ("Training (CPU s)", 1),
    "flows_a_second": ("Flows a second", 1),
    "model_bytes": ("Model (MB)", 1e6),
    "peak_memory_bytes": ("Peak memory (MB)", 1e6),
    "added_memory_bytes": ("Of it added (MB)", 1e6),
    "columns_read": ("Columns read", 1),
}
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\ufffd": "--"},
}


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def frame(self) -> pl.DataFrame:
        """An estimate takes three columns."""
        columns = {}
        for at, title in enumerate(self.header):
            cells = [row[at] for row in self.rows]
            if any(isinstance(cell, Mapping) for cell in cells):
                for part, suffix in (("value", ""), ("low", " low"), ("high", " high")):
                    values = [cell[part] if isinstance(cell, Mapping) else None for cell in cells]
                    columns[title + suffix] = pl.Series(values, dtype=pl.Float64).round(6)
            else:
                columns[title] = pl.Series(cells, strict=False)
        return pl.DataFrame(columns)

    def latex(self) -> str:
        """Needs the booktabs and adjustbox packages."""

        def line(cells: Sequence[Cell]) -> str:
            return " & ".join(_latex_cell(cell) for cell in cells) + r" \\"

        align = "".join("l" if isinstance(cell, str) else "r" for cell in self.rows[0])
        lines = (
            r"% \usepackage{booktabs,adjustbox}",
            r"\begin{table}\centering",
            rf"\caption{{{_escaped(self.title)}. {_escaped(self.note)}}}\label{{tab:{self.name}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            *(rf"\begin{{tabular}}{{{align}}}", r"\toprule", line(self.header), r"\midrule"),
            *map(line, self.rows),
            *(r"\bottomrule", r"\end{tabular}", r"\end{adjustbox}", r"\end{table}"),
        )
        return "\n".join(lines) + "\n"


def shown(cell: Cell) -> tuple[str, str]:
    """The cell's text, and its interval's where it has one."""
    if isinstance(cell, Mapping):
        digits = 4 if 0 < abs(cell["value"]) < 0.01 or 0.999 < cell["value"] < 1 else 3
        value, low, high = (f"{cell[part]:.{digits}f}" for part in ("value", "low", "high"))
        return value, f"{low} to {high}"
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}", ""
    return "n/a" if cell is None else f"{cell:,}" if isinstance(cell, int) else cell, ""


def tables(results: Results) -> dict[str, Table]:
    every = (_summary(results), *_overall(results), *_per_class(results), *_rest(results))
    return {table.name: table for table in every if table.rows}


def _summary(results: Results) -> Table:
    if results["split"]["name"] == "unseen":
        wanted = {"fixed_1%_detection": "Detection", "fixed_1%_false_alarms": "False alarms"}
        note = "Means over the families, with the threshold that gives 1% false alarms on the validation part."
    else:
        wanted = {name: _NAMING[name] for name in ("macro_f1", "accuracy", "false_alarm_rate", "miss_rate")}
        note = "The first four figures judge the class that a method names; the last two, its score."
    wanted |= {name: _RANKING[name] for name in ("roc_auc", "detection_at_1%")}
    rows = [[name, *(method["overall"][key] for key in wanted)] for name, method in results["methods"].items()]
    return Table("summary", "The methods side by side", note, ["Method", *wanted.values()], rows)


def _overall(results: Results) -> Iterator[Table]:
    methods = results["methods"]
    naming = (
        "A false alarm is a normal row named as an attack; a miss, an attack named as normal. The last two rows "
        "rescale those rates to a real network's share of attacks, and assume one false alarm where the test had none."
    )
    if results["split"]["name"] == "unseen":
        naming += " Here any attack's name counts as right, and each figure is the mean over the families."
    ranking = "Attack against normal, by the score. These rates are read off the test's own curve."
    fixed = (
        "Each threshold was set on the validation part's normal rows, as it must be in use, then applied to the test."
    )
    fewest = min(fold["validation"].get(results["classes"][0], 0) for fold in results["split"]["folds"])
    if fewest < 1 / min(FALSE_ALARMS.values()):
        fixed += f" With only {fewest} of those rows, no threshold can promise under 1 false alarm in {fewest + 1}."
    for name, title, note, figures in (
        ("naming", "Naming the class", naming, _NAMING),
        ("ranking", "Ranking by score", ranking, _RANKING),
        ("thresholds", "Thresholds fixed in advance", fixed, _FIXED),
    ):
        rows = [[text, *(method["overall"][key] for method in methods.values())] for key, text in figures.items()]
        yield Table(name, title, note, ["Figure", *methods], rows)


def _per_class(results: Results) -> Iterator[Table]:
    methods, support = results["methods"], results["split"]["support"]
    if results["split"]["name"] == "unseen":
        unit, note = "Family", "Each family was left out of training in turn."
        figures = {
            "fixed_1%_detection": "Detection at the validation threshold for 1% false alarms",
            "fixed_1%_false_alarms": "False alarms at that threshold",
            "roc_auc": "ROC-AUC",
        }
    else:
        unit, note = "Class", f"With fewer than {WELL_SUPPORTED} test rows, a single row moves a class's figure far."
        figures = {
            "f1": "F1",
            "precision": "Precision",
            "recall": "Recall",
            "alarms": "Share of rows above the validation threshold for 1% false alarms",
        }
    names = next(iter(methods.values()))["classes"]
    for key, title in figures.items():
        rows = [[name, support[name], *(method["classes"][name][key] for method in methods.values())] for name in names]
        slug = f"{unit.lower()}-{key.removeprefix('fixed_1%_').replace('_', '-')}"
        yield Table(slug, f"{title}, by {unit.lower()}", note, [unit, "Test rows", *methods], rows)


def _rest(results: Results) -> Iterator[Table]:
    methods, figure = results["methods"], results["verdict"]["figure"]
    yield Table(
        "differences",
        f"Paired differences in {HEADLINES[figure]}",
        "Both methods see the same resamples. The intervals are not widened for the number of pairs.",
        ["Method", "Against", "Difference", "Verdict"],
        [
            [one["method"], one["against"], one["difference"], _finding(one["clear"], one["difference"]["value"])]
            for one in results["verdict"]["differences"]
        ],
    )
    yield Table(
        "seeds",
        f"Each seed's {HEADLINES[figure]}",
        "The split stays the same; a seed changes balancing and training.",
        ["Method", *(f"Seed {seed}" for seed in results["reproduce"]["seeds"])],
        [[name, *method["overall"][figure]["by_seed"]] for name, method in methods.items()],
    )
    yield Table(
        "cost",
        "Cost",
        "For one fit, tuning and export included. Flows a second are the saved model's full scores. Memory is the "
        "whole process's, data included; what a fit adds reads low where it reuses what an earlier one freed.",
        ["Method", *(title for title, _ in _COST.values())],
        [[name, *(method["cost"][key] / unit for key, (_, unit) in _COST.items())] for name, method in methods.items()],
    )
    folds, parts = results["split"]["folds"], ("training", "validation", "test")
    yield Table(
        "parts",
        "Rows in each part",
        "Before balancing.",
        ["Class" if len(folds) == 1 else "Fold", *(part.capitalize() for part in parts)],
        [[name, *(folds[0][part].get(name, 0) for part in parts)] for name in results["classes"]]
        if len(folds) == 1
        else [[fold["name"], *(sum(fold[part].values()) for part in parts)] for fold in folds],
    )


def _finding(clear: bool, difference: float) -> str:
    return "no clear difference" if not clear else "better" if difference > 0 else "worse"


def _latex_cell(cell: Cell) -> str:
    text, interval = (_escaped(part) for part in shown(cell))
    if not isinstance(cell, str):
        text, interval = (re.sub(r"(?<!e)-", "$-$", part) for part in (text, interval))
    return rf"{text} {{\scriptsize({interval})}}" if interval else text


def _escaped(text: str) -> str:
    return inert(text).translate(str.maketrans(_LATEX))
