"""The tensors that can fill a gap: a model's, its backbone's, and what the exporters make of the backbone's.

A filled file must have its recorded hash on every machine. So the arithmetic is element by element, which IEEE 754
fixes to the last bit, and never a matrix product or a reduction, whose order of summing varies.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from fewshot_mobile.runtime.bundle.shipped_models import WEIGHTS_NAME
from fewshot_mobile.runtime.templates.index import Gap
from fewshot_mobile.runtime.templates.rounding import to_bytes, to_half

Tensors = dict[str, NDArray[Any]]

_NORM_EPSILON = 1e-5
_PATCHES = "embeddings.patch_embeddings.projection.weight"
_POSITIONS = "embeddings.position_embeddings"


def tensors_of(model: Path, backbone_file: Path, photo_size: int) -> Tensors:
    backbone = load_file(backbone_file)
    sources = {
        "trained": load_file(model / WEIGHTS_NAME),
        "backbone": backbone,
        "folded": _folded_norms(backbone),
        "joined": _joined_attention(backbone),
        "resized": _resized_positions(backbone, photo_size),
    }
    return {
        f"{source}/{name}": tensor.astype(np.float32, copy=False)
        for source, tensors in sources.items()
        for name, tensor in tensors.items()
        if tensor.dtype.kind == "f"
    }


def as_stored(tensor: NDArray[Any], gap: Gap) -> NDArray[Any]:
    if gap.in_bytes:
        return np.ascontiguousarray(to_bytes(tensor))
    rounded = to_half(tensor) if gap.half else tensor
    return np.ascontiguousarray(rounded.T if gap.transposed else rounded)


def _folded_norms(weights: Tensors) -> Tensors:
    """A ResNet's convolutions, each with the batch norm that follows it."""
    folded = {}
    for norm in [name.removesuffix(".running_var") for name in weights if name.endswith(".running_var")]:
        conv = norm.replace("bn", "conv").replace("downsample.1", "downsample.0")
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + _NORM_EPSILON)
        folded[f"{conv}.weight"] = weights[f"{conv}.weight"] * scale[:, None, None, None]
        folded[f"{conv}.bias"] = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
    return folded


def _joined_attention(weights: Tensors) -> Tensors:
    """A transformer's queries, keys and values as one layer."""
    return {
        name.replace("query", "qkv"): np.concatenate(
            [weights[name.replace("query", part)] for part in ("query", "key", "value")]
        )
        for name in weights
        if ".query." in name
    }


def _resized_positions(weights: Tensors, photo_size: int) -> Tensors:
    """DINOv2's position grid for photos of that size. The class token's position comes first."""
    if _POSITIONS not in weights:
        return {}
    token, cells = np.split(weights[_POSITIONS][0], [1])
    old = math.isqrt(len(cells))
    new = photo_size // weights[_PATCHES].shape[-1]
    grid = cells.reshape(old, old, -1).astype(np.float64)
    for _ in range(2):
        grid = _resized_rows(grid, new).swapaxes(0, 1)
    return {_POSITIONS: np.concatenate([token, grid.reshape(new * new, -1)])}


def _resized_rows(grid: NDArray[Any], count: int) -> NDArray[Any]:
    """Bicubic with antialiasing, as in PyTorch and Pillow."""
    step = len(grid) / count
    centres = (np.arange(count) + 0.5) * step
    gaps = np.abs(np.arange(len(grid))[:, None] + 0.5 - centres) / max(step, 1)
    near = (1.5 * gaps - 2.5) * gaps * gaps + 1
    far = ((2.5 - 0.5 * gaps) * gaps - 4) * gaps + 2
    shares = np.select([gaps < 1, gaps < 2], [near, far])[:, :, None, None]
    return np.asarray(sum(share * row for share, row in zip(shares, grid, strict=True)) / sum(shares))
