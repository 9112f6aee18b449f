"""What papers.py keeps of each run, and the paired figures that come of it. No model is needed to read it."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fewshot_mobile.evaluation.figures import Figure
from fewshot_mobile.training.metrics import CURVES, read_log

CURVE_POINTS = 120
OMNIGLOT = "--data {sets}/omniglot"

Runs = dict[str, tuple[str, list[str]]]
"""By the run's name: the arguments of `fsm train`, or none for a shipped model, and of each `fsm evaluate`.

The name is the model's. A further study of the same model is named MODEL:STUDY.
"""
Line = dict[str, Any]
Curves = dict[str, dict[str, list[float]]]
"""By "train" or "validation", and then by the figure's name."""


class Records:
    """A file with a line of JSON for each command that has ended."""

    def __init__(self, path: Path) -> None:
        self._path = path
        path.touch()
        self._records: list[Line] = [json.loads(line) for line in path.read_text().splitlines()]

    def has(self, command: str) -> bool:
        return any(record["command"] == command for record in self._records)

    def add(self, record: Line) -> None:
        self._records.append(record)
        with self._path.open("a") as file:
            print(json.dumps(record), file=file)

    def lines(self, model: str) -> list[Line]:
        """All that its evaluations printed, in order."""
        return [line for record in self._records if record["model"] == model for line in record["lines"]]

    def curves(self, model: str) -> Curves:
        curves: Curves = self._training(model)["curves"]
        return curves

    def minutes(self, model: str) -> int:
        """Of training, on the processor."""
        seconds: int = self._training(model)["cpu_seconds"]
        return round(seconds / 60)

    def _training(self, run: str) -> Line:
        model, _, _ = run.partition(":")
        return next(each for each in self._records if each["model"] == model and each["command"].startswith("train"))


def curves_of(model: Path) -> Curves:
    """Its training log, averaged down to a few points."""
    curves = {}
    for kind, rows in read_log(model).items():
        names = [name for name in ("episodes", *CURVES) if rows[0].get(name) is not None]
        curves[kind] = {name: _thinned([row[name] for row in rows]) for name in names}
    return curves


def _thinned(values: Sequence[float]) -> list[float]:
    parts = np.array_split(np.array(values), min(len(values), CURVE_POINTS))
    return [float(f"{part.mean():.4g}") for part in parts]


def figure_of(line: Line, name: str, decimals: int) -> Figure:
    return Figure(line[name], line[f"{name}_interval"], decimals)


def beside(values: Sequence[float], others: Sequence[float], decimals: int = 1) -> str:
    """The mean, and in brackets its difference from that of the others on the same tasks."""
    change = Figure.of(np.subtract(values, others).tolist(), decimals=decimals)
    return f"{np.mean(values):.{decimals}f} ({signed(change)})"


def over_seeds_and_tasks(values: ArrayLike, decimals: int) -> Figure:
    """The mean of [seeds, tasks]. Its interval adds the spread of the seeds to that of the tasks, in quadrature."""
    table = np.asarray(values)
    parts = [Figure.of(table.mean(axis).tolist()) for axis in (0, 1)]
    intervals = [part.interval for part in parts if part.interval is not None]
    return Figure(float(table.mean()), math.hypot(*intervals) if intervals else None, decimals)


def signed(figure: Figure) -> str:
    return f"{'+' * (figure.mean >= 0)}{figure}"
