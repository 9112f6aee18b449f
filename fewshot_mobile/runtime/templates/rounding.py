"""Rounds weights to float16 or to 8 bits, with the same result on every machine.

Neighbouring pixels move together, so they can stand in for one another. The error of each rounded tap of a kernel is
therefore handed on to the taps that are still to be rounded (Frantar et al., 2023, GPTQ).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

NEIGHBOUR_CORRELATION = 0.9
_LARGEST_BYTE = 127
_SHARE_STEPS = 2**12  # Rounding the shares hides the last bits, in which one LAPACK differs from another.


def to_half(weights: NDArray[Any]) -> NDArray[np.float16]:
    """The taps of a kernel [outputs, inputs, rows, columns] cancel one another's errors."""
    if weights.ndim != 4:
        return weights.astype(np.float16)
    return _rounded(weights, lambda tap: tap.astype(np.float16))


def to_bytes(kernel: NDArray[np.float32]) -> NDArray[np.int8]:
    """Each weight as a number of its output's steps."""
    return _rounded(
        kernel / steps_of(kernel), lambda tap: tap.round().clip(-_LARGEST_BYTE, _LARGEST_BYTE).astype(np.int8)
    )


def steps_of(kernel: NDArray[np.float32]) -> NDArray[np.float32]:
    """[outputs, 1, 1, 1]. An output whose weights are all zero has a step too."""
    largest = np.abs(kernel).max((1, 2, 3), keepdims=True)
    return np.asarray(np.maximum(largest / _LARGEST_BYTE, np.finfo(np.float32).tiny), np.float32)


def _rounded(kernel: NDArray[Any], nearest: Callable[[NDArray[Any]], NDArray[Any]]) -> NDArray[Any]:
    shares = _shares(*kernel.shape[2:])
    taps = np.array(kernel.reshape(-1, len(shares)).T, np.float32, order="C")
    for number, tap in enumerate(taps):
        error = tap - nearest(tap)
        taps[number + 1 :] -= shares[number, number + 1 :, None] * error
    return nearest(taps).T.reshape(kernel.shape)


def _shares(rows: int, columns: int) -> NDArray[np.float32]:
    """[taps, taps]: how much of each tap's error each later tap takes."""
    places = np.indices((rows, columns)).reshape(2, -1).T
    moments = NEIGHBOUR_CORRELATION ** np.linalg.norm(places[:, None] - places, axis=2)
    factor = np.linalg.cholesky(np.linalg.inv(moments), upper=True)
    shares = np.round(factor / factor.diagonal()[:, None] * _SHARE_STEPS) / _SHARE_STEPS
    return np.asarray(shares + 0.0, np.float32)  # The sum makes every zero positive.
