"""Rounds weights to float16, with the same result on every machine.

Neighbouring pixels move together, so they can stand in for one another. The error of each rounded tap of a kernel is
therefore handed on to the taps that are still to be rounded (Frantar et al., 2023, GPTQ).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

NEIGHBOUR_CORRELATION = 0.9
_SHARE_STEPS = 2**12  # Rounding the shares hides the last bits, in which one LAPACK differs from another.


def to_half(weights: NDArray[Any]) -> NDArray[np.float16]:
    """The taps of a kernel [outputs, inputs, rows, columns] cancel one another's errors."""
    if weights.ndim != 4:
        return weights.astype(np.float16)
    shares = _shares(*weights.shape[2:])
    taps = np.array(weights.reshape(-1, len(shares)).T, np.float32, order="C")
    for number, tap in enumerate(taps):
        error = tap - tap.astype(np.float16)
        taps[number + 1 :] -= shares[number, number + 1 :, None] * error
    return taps.astype(np.float16).T.reshape(weights.shape)


def _shares(rows: int, columns: int) -> NDArray[np.float32]:
    """[taps, taps]: how much of each tap's error each later tap takes."""
    places = np.indices((rows, columns)).reshape(2, -1).T
    moments = NEIGHBOUR_CORRELATION ** np.linalg.norm(places[:, None] - places, axis=2)
    factor = np.linalg.cholesky(np.linalg.inv(moments), upper=True)
    shares = np.round(factor / factor.diagonal()[:, None] * _SHARE_STEPS) / _SHARE_STEPS
    return np.asarray(shares + 0.0, np.float32)  # The sum makes every zero positive.
