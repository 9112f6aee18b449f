"""Equal forms of a few operations, which are more portable, lose less in float16, and have gradients that export."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode


class PlainOperations(TorchFunctionMode):
    """While it is active, those operations are replaced. The model itself is not changed."""

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        return _REPLACEMENTS.get(func, func)(*args, **(kwargs or {}))


def _average_pool(maps: Tensor, kernel: Any, *rest: Any, **options: Any) -> Tensor:
    if rest or options or not isinstance(kernel, int) or kernel <= 2:
        return functional.avg_pool2d(maps, kernel, *rest, **options)
    return _resample(
        maps, *(np.arange(side) // kernel == np.arange(side // kernel)[:, None] for side in maps.shape[2:])
    )


def _interpolate(maps: Tensor, size: Any = None, mode: str = "nearest", **options: Any) -> Tensor:
    if mode != "bilinear" or any(options.values()):
        resized: Tensor = functional.interpolate(maps, size, mode=mode, **options)
        return resized
    weights = []
    for old, new in zip(maps.shape[2:], size, strict=True):
        places = ((np.arange(new) + 0.5) * old / new - 0.5).clip(0, old - 1)
        weights.append(np.maximum(1 - np.abs(places[:, None] - np.arange(old)), 0))
    return _resample(maps, *weights)


def _resample(maps: Tensor, *weights: Any) -> Tensor:
    """Weighted means along rows and columns, as two matrix products. Each of `weights` is [new, old]."""
    rows, columns = (torch.tensor((each / each.sum(1, keepdims=True)).tolist()) for each in weights)
    return functional.linear(functional.linear(maps, columns).mT, rows).mT


def _attention(query: Tensor, key: Tensor, value: Tensor, **options: Any) -> Tensor:
    if any(option is not None and option is not False and option != 0.0 for option in options.values()):
        return functional.scaled_dot_product_attention(query, key, value, **options)
    # Softmax ignores what all keys share, and without it the logits are small enough for float16 to resolve.
    centred = key - key.mean(-2, keepdim=True).detach()
    attended: Tensor = ((query * query.shape[-1] ** -0.5) @ centred.mT).softmax(-1) @ value
    return attended


def _group_norm(
    maps: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    groups = maps.reshape(len(maps), num_groups, -1)
    result = functional.layer_norm(groups, groups.shape[-1:], eps=eps).reshape(maps.shape)
    by_channel = [-1] + [1] * (maps.ndim - 2)
    if weight is not None:
        result = result * weight.reshape(by_channel)
    return result if bias is None else result + bias.reshape(by_channel)


def _rms_norm(
    rows: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    squares = (rows * rows).mean(list(range(-len(normalized_shape), 0)), keepdim=True)
    result = rows * (squares + (torch.finfo(rows.dtype).eps if eps is None else eps)).rsqrt()
    return result if weight is None else result * weight


def _hard_swish(maps: Tensor, inplace: bool = False) -> Tensor:
    return maps * _hard_sigmoid(maps)


def _hard_sigmoid(maps: Tensor, inplace: bool = False) -> Tensor:
    return (maps / 6 + 0.5).clamp(0.0, 1.0)


def _clamp_min(values: Tensor, least: Tensor | float) -> Tensor:
    """coremltools refuses a whole number as the bound of floats."""
    return values.clamp_min(float(least) if isinstance(least, int) and values.is_floating_point() else least)


def _divided_into(values: Tensor, number: float) -> Tensor:
    """`number / values`. PyTorch goes by the reciprocal, to whose input Core ML adds 1e-4."""
    return torch.tensor(float(number)) / values


_REPLACEMENTS: dict[Callable[..., Any], Callable[..., Tensor]] = {
    functional.avg_pool2d: _average_pool,
    functional.interpolate: _interpolate,
    functional.scaled_dot_product_attention: _attention,
    functional.group_norm: _group_norm,
    functional.rms_norm: _rms_norm,
    functional.hardswish: _hard_swish,
    functional.hardsigmoid: _hard_sigmoid,
    Tensor.clamp_min: _clamp_min,
    Tensor.__rtruediv__: _divided_into,
}
