"""Sums on boxes whose last axis is left, top, right and bottom."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[np.floating[Any]]

_TINY = 1e-9


def overlap(first: Boxes, second: Boxes) -> Boxes:
    """Intersection over union."""
    common = _common(first, second)
    shares: Boxes = common / (_area(first) + _area(second) - common + _TINY)
    return shares


def nesting(first: Boxes, second: Boxes) -> Boxes:
    """The share of the smaller box that lies in the larger."""
    shares: Boxes = _common(first, second) / (np.minimum(_area(first), _area(second)) + _TINY)
    return shares


def share_inside(boxes: Boxes, region: Boxes) -> Boxes:
    shares: Boxes = _common(boxes, region) / (_area(boxes) + _TINY)
    return shares


def placed(shares: Boxes, region: Boxes) -> Boxes:
    """Boxes that are given as shares of `region`, in the region's own units."""
    corner = region[..., :2]
    size = region[..., 2:] - corner
    boxes: Boxes = shares * np.concatenate([size, size], -1) + np.concatenate([corner, corner], -1)
    return boxes


def clipped(boxes: Boxes, size: tuple[int, int]) -> Boxes:
    inside: Boxes = np.clip(boxes, 0, np.array([*size, *size], boxes.dtype))
    return inside


def middle(boxes: Boxes) -> Boxes:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def _area(boxes: Boxes) -> Boxes:
    area: Boxes = np.maximum(boxes[..., 2] - boxes[..., 0], 0) * np.maximum(boxes[..., 3] - boxes[..., 1], 0)
    return area


def _common(first: Boxes, second: Boxes) -> Boxes:
    width = np.minimum(first[..., 2], second[..., 2]) - np.maximum(first[..., 0], second[..., 0])
    height = np.minimum(first[..., 3], second[..., 3]) - np.maximum(first[..., 1], second[..., 1])
    area: Boxes = np.maximum(width, 0) * np.maximum(height, 0)
    return area


def leap(start: Boxes, end: Boxes) -> float:
    """From one box's middle to the other's, in longer sides of the first."""
    return float(np.linalg.norm(middle(end) - middle(start)) / max(*(start[2:] - start[:2]), 1))
