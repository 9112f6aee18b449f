"""Compares unit vectors in a space where the differences between one object's photos count for less."""

import numpy as np

from fewshot_mobile.runtime.heads.maths import TINY, log_distance, woodbury_basis
from fewshot_mobile.runtime.heads.protocol import Array

RIDGE_FLOOR = 1e-3
_ONE_THREAD = 1 << 18
"""OpenBLAS does a product of up to so many multiplications on the calling thread."""


def basis_of(residuals: Array, ridge: float) -> Array:
    """B such that I - B'B is proportional to the inverse of the ridged scatter (Woodbury)."""
    rows: Array = residuals.astype(np.float64)
    shrinkage = ridge * (rows**2).sum() / len(rows) + RIDGE_FLOOR
    return woodbury_basis(rows, shrinkage).astype(np.float32)


def weights_of(centres: Array, basis: Array) -> Array:
    """Each centre as `distances` takes it."""
    weights = centres - centres @ basis.T @ basis
    scaled: Array = weights / np.sqrt(np.maximum((weights * centres).sum(1, keepdims=True), TINY))
    return scaled


def distances(queries: Array, basis: Array, weights: Array) -> Array:
    """The log of the cosine distance. `queries` has one row, or one for each row of `weights`."""
    length = np.sqrt(np.maximum((queries**2).sum(1) - (inner(queries, basis) ** 2).sum(1), TINY))
    return log_distance((queries * weights).sum(1) / length)


def inner(rows: Array, others: Array) -> Array:
    """`rows @ others.T`, in pieces too small to wake BLAS's threads.

    Once woken they spin for tens of milliseconds, on cores that the next photo's graphs need.
    """
    step = max(_ONE_THREAD // rows.size, 1)
    if step >= len(others):
        return rows @ others.T
    return np.hstack([rows @ others[start : start + step].T for start in range(0, len(others), step)])
