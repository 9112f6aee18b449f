"""Compares a portrait with the taught ones, where the ways in which each object's own portraits differ count less."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_mobile.runtime.bundle.manifest import Shapes
from fewshot_mobile.runtime.finding.graphs import QUARTERS
from fewshot_mobile.runtime.heads import whitening
from fewshot_mobile.runtime.heads.maths import log_distance, unit
from fewshot_mobile.runtime.heads.protocol import ANY_SIZE, Array, State

RIDGE = 0.5
SPREAD_FLOOR = 0.02
_ROWS_AT_ONCE = 256  # All pairs of the most objects that a profile holds would take 800 MB.


class Distances(NamedTuple):
    """Logs, for each row of the finder's state."""

    to_mean: Array
    to_nearest: Array


def fit(finder: State, objects: int) -> State:
    """From the finder's state, whose rows after the first `objects` are photos of "none of these"."""
    portraits = finder["portraits"]
    counts, starts = _groups(finder)
    means = np.add.reduceat(portraits, starts) / counts[:, None]
    residuals = portraits - means.repeat(counts, 0)
    basis = whitening.basis_of(residuals[: counts[:objects].sum()], RIDGE)
    centres = unit(means)
    scatter = np.add.reduceat((residuals**2).sum(1), starts) / counts
    state = {
        "basis": basis,
        "weights": whitening.weights_of(centres, basis),
        "spread": np.log(scatter[:objects] + SPREAD_FLOOR),
        "neighbour": log_distance(_likeness_to_nearest(centres[:objects])),
    }
    return {name: value.astype(np.float32) for name, value in state.items()}


def state_shapes(finder: Shapes, objects: int) -> Shapes:
    size = finder["portraits"][1]
    return {
        "basis": (ANY_SIZE, size),
        "weights": (*finder["counts"], size),
        "spread": (objects,),
        "neighbour": (objects,),
    }


def compare(gallery: State, finder: State, portrait: Array) -> Distances:
    """`portrait` is one row."""
    _, starts = _groups(finder)
    alike = np.maximum.reduceat(whitening.inner(portrait, finder["portraits"])[0], starts)
    return Distances(whitening.distances(portrait, gallery["basis"], gallery["weights"]), log_distance(alike))


def _likeness_to_nearest(centres: Array) -> Array:
    """For each row, its largest cosine with another, and at least 0."""
    nearest = []
    for start in range(0, len(centres), _ROWS_AT_ONCE):
        alike = centres[start : start + _ROWS_AT_ONCE] @ centres.T
        np.fill_diagonal(alike[:, start:], 0)
        nearest.append(alike.max(1))
    return np.concatenate(nearest)


def _groups(finder: State) -> tuple[NDArray[np.int_], NDArray[np.int_]]:
    """How many portraits each row has, and where they start."""
    counts = finder["counts"].astype(int) // QUARTERS
    return counts, counts.cumsum() - counts
