"""A measured value with its interval."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Figure:
    """A mean, and half the width of its 95% interval over episodes. It is a percentage unless it has more decimals."""

    mean: float
    interval: float | None
    decimals: int = 1
    values: Sequence[float] = field(default=(), compare=False, repr=False)
    """What it is the mean of, if that was kept."""

    @staticmethod
    def of(values: Sequence[float], decimals: int = 1) -> "Figure":
        if len(values) < 2:
            return Figure(values[0], None, decimals, values)
        error = statistics.stdev(values) / math.sqrt(len(values))
        return Figure(statistics.fmean(values), _students_t(len(values) - 1) * error, decimals, values)

    def __str__(self) -> str:
        return " ± ".join(f"{value:.{self.decimals}f}" for value in (self.mean, self.interval) if value is not None)


def _students_t(freedom: int) -> float:
    """The 97.5th percentile. SciPy has it, but a bundle is evaluated without SciPy.

    With t = sqrt(freedom) tan(angle), the density of the angle goes as cos(angle) ** (freedom - 1).
    """
    edges = np.linspace(0, math.pi / 2, 100_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, edges[1:]))
