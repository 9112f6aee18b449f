"""The MIL operations that the interpreter knows, written from Apple's reference and computed in float32 by NumPy.

A function's parameters carry MIL's names, so a parameter that is not handled here fails the call. Floating-point
values are arrays; integers, flags and words are plain Python values.
"""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from fsm_export.coreml.mil_windows import Array, avg_pool, conv, conv_transpose, max_pool

# Formula 7.1.26 of Abramowitz and Stegun, whose error is under 1.5e-7. NumPy has no error function.
_ERF_SCALE = 0.3275911
_ERF_TERMS = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)


def _erf(x: Array) -> Array:
    t = 1 / (1 + _ERF_SCALE * np.abs(x))
    series = np.zeros_like(t)
    for term in _ERF_TERMS:
        series += term
        series *= t
    return np.asarray(np.copysign(1 - series * np.exp(-x * x), x))


def _gelu(x: Array, mode: str) -> Array:
    if mode == "EXACT":
        return x * (1 + _erf(x / math.sqrt(2))) / 2
    if mode == "TANH_APPROXIMATION":
        return np.asarray(x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))) / 2)
    raise ValueError(f"mode {mode}")


def _sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def _softmax(x: Array, axis: int) -> Array:
    powers = np.exp(x - x.max(axis, keepdims=True))
    return np.asarray(powers / powers.sum(axis, keepdims=True))


def _linear(x: Array, weight: Array, bias: Array | None = None) -> Array:
    product = (x.reshape(-1, x.shape[-1]) @ weight.T).reshape(*x.shape[:-1], len(weight))
    return product if bias is None else product + bias


def _layer_norm(x: Array, axes: Sequence[int], epsilon: Array, gamma: Any = 1, beta: Any = 0) -> Array:
    if [axis % x.ndim for axis in axes] != [x.ndim - 1]:
        raise NotImplementedError(f"axes {axes}")
    centred = x - x.mean(-1, keepdims=True)
    return np.asarray(centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + epsilon) * gamma + beta)


def _batch_norm(x: Array, mean: Array, variance: Array, epsilon: Array, gamma: Any = 1, beta: Any = 0) -> Array:
    channels_last = np.moveaxis(x, 1, -1)
    scaled: Array = (channels_last - mean) / np.sqrt(variance + epsilon) * gamma + beta
    return np.moveaxis(scaled, -1, 1)


def _slice_by_index(
    x: Array,
    begin: Sequence[int],
    end: Sequence[int],
    stride: Sequence[int] = (),
    begin_mask: Sequence[bool] = (),
    end_mask: Sequence[bool] = (),
    squeeze_mask: Sequence[bool] = (),
) -> Array:
    def index(axis: int) -> int | slice:
        start = None if begin_mask and begin_mask[axis] else begin[axis]
        stop = None if end_mask and end_mask[axis] else end[axis]
        return start or 0 if squeeze_mask and squeeze_mask[axis] else slice(start, stop, stride[axis] if stride else 1)

    return x[tuple(map(index, range(x.ndim)))]


def _split(
    x: Array, axis: int, split_sizes: Sequence[int] | None = None, num_splits: int | None = None
) -> tuple[Array, ...]:
    return tuple(np.split(x, list(accumulate(split_sizes))[:-1] if split_sizes else num_splits or 1, axis))


def _concat(values: Sequence[Array], axis: int, interleave: bool) -> Array:
    if interleave:
        raise NotImplementedError("interleave")
    return np.concatenate(values, axis)


def _pad(x: Array, pad: Sequence[int], mode: str, constant_val: Array) -> Array:
    """`pad` holds before and after for each of the last axes, in their order."""
    if mode != "constant":
        raise NotImplementedError(f"mode {mode}")
    pairs = list(zip(pad[::2], pad[1::2], strict=True))
    return np.pad(x, [(0, 0)] * (x.ndim - len(pairs)) + pairs, constant_values=constant_val)


def _dequantise(quantized_data: Array, zero_point: Array, scale: Array, axis: int) -> Array:
    shape = [-1 if each == axis % quantized_data.ndim else 1 for each in range(quantized_data.ndim)]
    return (quantized_data - zero_point.reshape(shape)) * scale.reshape(shape)


def _reduction(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda x, keep_dims, axes=None: function(x, tuple(axes) if axes else None, keepdims=keep_dims)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "abs": lambda x: np.abs(x),
    "add": lambda x, y: x + y,
    "avg_pool": avg_pool,
    "batch_norm": _batch_norm,
    # The interpreter rounds a result to its declared type.
    "cast": lambda x, dtype: np.asarray(x, {"fp16": np.float32, "fp32": np.float32, "bool": bool}[dtype]),
    "clip": lambda x, alpha, beta: np.clip(x, alpha, beta),
    "concat": _concat,
    "constexpr_affine_dequantize": _dequantise,
    "conv": conv,
    "conv_transpose": conv_transpose,
    "elu": lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x)),
    "erf": _erf,
    "exp": lambda x: np.exp(x),
    "expand_dims": lambda x, axes: np.expand_dims(x, axes),
    "gelu": _gelu,
    "greater": lambda x, y: x > y,
    "greater_equal": lambda x, y: x >= y,
    "identity": lambda x: x,
    "layer_norm": _layer_norm,
    "less": lambda x, y: x < y,
    "less_equal": lambda x, y: x <= y,
    "linear": _linear,
    "log": lambda x, epsilon: np.log(x + epsilon),
    "logical_and": lambda x, y: x & y,
    "matmul": lambda x, y, transpose_x, transpose_y: (x.mT if transpose_x else x) @ (y.mT if transpose_y else y),
    "max_pool": max_pool,
    "maximum": lambda x, y: np.maximum(x, y),
    "minimum": lambda x, y: np.minimum(x, y),
    "mul": lambda x, y: x * y,
    "pad": _pad,
    "pow": lambda x, y: x**y,
    "real_div": lambda x, y: x / y,
    "reduce_max": _reduction(np.max),
    "reduce_mean": _reduction(np.mean),
    "reduce_min": _reduction(np.min),
    "reduce_sum": _reduction(np.sum),
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "reshape": lambda x, shape: x.reshape(shape),
    "rsqrt": lambda x, epsilon: 1 / np.sqrt(x + epsilon),
    "select": lambda cond, a, b: np.where(cond, a, b),
    "sigmoid": _sigmoid,
    "sign": lambda x: np.sign(x),
    "silu": lambda x: x * _sigmoid(x),
    "slice_by_index": _slice_by_index,
    "softmax": _softmax,
    "split": _split,
    "sqrt": lambda x: np.sqrt(x),
    "squeeze": lambda x, axes=None: x.squeeze(tuple(axes) if axes else None),
    "stack": lambda values, axis: np.stack(values, axis),
    "sub": lambda x, y: x - y,
    "tanh": lambda x: np.tanh(x),
    "tile": lambda x, reps: np.tile(x, reps),
    "transpose": lambda x, perm: x.transpose(perm),
}
