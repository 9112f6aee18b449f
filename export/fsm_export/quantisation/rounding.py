"""Rounds weights so that their errors cancel in the layer's output (Frantar et al., 2023, GPTQ).

Inputs that move together, such as neighbouring pixels, can stand in for one another. So the error of each rounded
weight is handed on to the weights that are still to be rounded.
"""

from collections.abc import Callable

import torch
from torch import Tensor

TOP = 127
_BATCH = 64


def round_with_feedback(weights: Tensor, moments: Tensor, nearest: Callable[[Tensor, int], Tensor]) -> Tensor:
    """`weights` is [outputs, inputs], and `moments` the inputs' second moments, of full rank.

    `nearest` rounds a column, given with its number.
    """
    order = moments.diagonal().argsort(descending=True, stable=True)
    moments = moments[order][:, order].double()
    factor = torch.linalg.cholesky(torch.cholesky_inverse(torch.linalg.cholesky(moments)), upper=True)
    shares = (factor / factor.diagonal()[:, None]).float()
    columns = weights.T[order].contiguous()
    for start in range(0, len(columns), _BATCH):
        stop = min(start + _BATCH, len(columns))
        errors = []
        for index in range(start, stop):
            rounded = nearest(columns[index], int(order[index]))
            errors.append(columns[index] - rounded)
            columns[index] = rounded
            columns[index + 1 : stop].addr_(shares[index, index + 1 : stop], errors[-1], alpha=-1)
        columns[stop:] -= shares[start:stop, stop:].T @ torch.stack(errors)
    return columns[order.argsort()].T


def to_levels(weights: Tensor, moments: list[Tensor]) -> Tensor:
    """Rounds weights from -127 to 127 to whole numbers. `moments` has a matrix for each run of columns.

    A weight at either end stays there, so that a row's scale can be read back from its largest value.
    """
    runs = []
    for run, block in zip(weights.split([len(block) for block in moments], 1), moments, strict=True):

        def nearest(column: Tensor, number: int, run: Tensor = run) -> Tensor:
            return torch.where(run[:, number].abs() > TOP - 0.01, run[:, number], column).round().clamp(-TOP, TOP)

        runs.append(round_with_feedback(run, block, nearest))
    return torch.cat(runs, 1)
