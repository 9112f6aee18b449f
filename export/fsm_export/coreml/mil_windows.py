"""The MIL operations that slide a window over maps [batch, channels, rows, columns]: convolutions and pooling."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[np.float32]
Pair = Sequence[int]


def conv(
    x: Array,
    weight: Array,
    strides: Pair,
    pad_type: str,
    pad: Sequence[int],
    dilations: Pair,
    groups: int,
    bias: Array | None = None,
) -> Array:
    window = _spread(weight.shape[2:], dilations)
    patches = _patches(_padded(x, pad_type, pad, window, strides), window, strides)
    taps = patches[..., :: dilations[0], :: dilations[1]]
    rows, columns = taps.shape[2:4]
    stacked = taps.transpose(0, 1, 4, 5, 2, 3).reshape(len(x), groups, -1, rows * columns)
    sums = weight.reshape(groups, len(weight) // groups, -1) @ stacked
    return _biased(sums.reshape(len(x), len(weight), rows, columns), bias)


def conv_transpose(
    x: Array,
    weight: Array,
    strides: Pair,
    pad_type: str,
    pad: Sequence[int],
    dilations: Pair,
    groups: int,
    bias: Array | None = None,
    output_shape: Sequence[int] | None = None,
) -> Array:
    """Here padding is cut from the result. `output_shape` repeats the shape that the interpreter checks."""
    top, bottom, left, right = {"valid": [0] * 4, "custom": pad}[pad_type]
    kernel = weight.shape[2:]
    height, width = _spread(x.shape[2:], strides)
    window = _spread(kernel, dilations)
    grouped = x.reshape(len(x), groups, len(weight) // groups, -1)
    products = weight.reshape(groups, len(weight) // groups, -1).mT @ grouped
    taps = products.reshape(len(x), -1, *kernel, *x.shape[2:])
    full = np.zeros((*taps.shape[:2], height + window[0] - 1, width + window[1] - 1), np.float32)
    for row, column in product(*map(range, kernel)):
        shifted = full[:, :, row * dilations[0] :, column * dilations[1] :]
        shifted[:, :, : height : strides[0], : width : strides[1]] += taps[:, :, row, column]
    return _biased(full[:, :, top : full.shape[2] - bottom, left : full.shape[3] - right], bias)


def max_pool(x: Array, kernel_sizes: Pair, strides: Pair, pad_type: str, pad: Sequence[int], ceil_mode: bool) -> Array:
    padded = _padded(x, pad_type, pad, kernel_sizes, strides, -math.inf)
    return _pooled(np.maximum, padded, kernel_sizes, strides, ceil_mode, -math.inf)


def avg_pool(
    x: Array,
    kernel_sizes: Pair,
    strides: Pair,
    pad_type: str,
    pad: Sequence[int],
    ceil_mode: bool,
    exclude_padding_from_average: bool,
) -> Array:
    def total(maps: Array, border: float) -> Array:
        padded = _padded(maps, pad_type, pad, kernel_sizes, strides, border)
        return _pooled(np.add, padded, kernel_sizes, strides, ceil_mode, 0)

    return total(x, 0) / total(np.ones_like(x[:, :1]), 0 if exclude_padding_from_average else 1)


def _pooled(join: np.ufunc, x: Array, window: Pair, strides: Pair, ceil_mode: bool, neutral: float) -> Array:
    if ceil_mode:  # A last window may hang over the edge.
        sides = zip(x.shape[2:], window, strides, strict=True)
        overhangs = [(0, (length - side) % stride) for side, length, stride in sides]
        x = np.pad(x, [(0, 0), (0, 0), *overhangs], constant_values=neutral)
    patches = _patches(x, window, strides)
    pooled: Array = join.reduce([patches[..., row, column] for row, column in product(*map(range, window))])
    return pooled


def _padded(x: Array, pad_type: str, pad: Sequence[int], window: Pair, strides: Pair, value: float = 0) -> Array:
    totals = [
        max((math.ceil(side / stride) - 1) * stride + length - side, 0)
        for side, length, stride in zip(x.shape[2:], window, strides, strict=True)
    ]
    same = [part for total in totals for part in (total // 2, total - total // 2)]
    top, bottom, left, right = {"valid": [0] * 4, "custom": pad, "same": same}[pad_type]
    return np.pad(x, [(0, 0), (0, 0), (top, bottom), (left, right)], constant_values=value)


def _patches(x: Array, window: Pair, strides: Pair) -> Array:
    """[batch, channels, rows, columns, *window]."""
    patches: Array = sliding_window_view(x, tuple(window), axis=(2, 3))
    return patches[:, :, :: strides[0], :: strides[1]]


def _spread(lengths: Pair, steps: Pair) -> list[int]:
    """How far that many taps reach when they lie `steps` apart."""
    return [(length - 1) * step + 1 for length, step in zip(lengths, steps, strict=True)]


def _biased(maps: Array, bias: Array | None) -> Array:
    return maps if bias is None else maps + bias[:, None, None]
