"""Draws how a figure moved through training."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from claims.records import Curves


def draw_learning(runs: Mapping[str, Sequence[Curves]], kind: str, name: str, axes: Any) -> None:
    """A line for each title, of the mean of its seeds. The validation before training is left out."""
    first = int(kind == "validation")
    unit = 100 if name == "accuracy" else 1
    for number, (title, seeds) in enumerate(runs.items()):
        curves = [each[kind] for each in seeds]
        if name in curves[0]:
            means = unit * np.mean([each[name] for each in curves], 0)
            axes.plot(curves[0]["episodes"][first:], means[first:], color=f"C{number}", label=title)
    axes.set(xlabel="episodes", yscale="log" if name == "variance" else "linear")
    if name == "accuracy":
        axes.set(ylabel="accuracy, %")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
