"""What is learned from a teaching set, and its form in a profile's state file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self, TypeVar

import numpy as np
import safetensors.numpy

from fewshot_mobile.runtime.bundle.manifest import Shapes
from fewshot_mobile.runtime.heads.protocol import ANY_SIZE, Array, State
from fewshot_mobile.runtime.learning.spooled_tensors import Floats

_LARGEST_VALUE = 1e7  # far past any true value, and short of what overflows in the head

Value = TypeVar("Value")


@dataclass(frozen=True)
class Adaptation:
    """In the file, the tensors of each part that has several are named `<part>.<tensor>`."""

    film: Floats | None
    head: State
    finder: State = field(default_factory=dict)
    gallery: State = field(default_factory=dict)

    def encode(self) -> bytes:
        tensors = _prefixed("head", self.head) | _prefixed("finder", self.finder) | _prefixed("gallery", self.gallery)
        if self.film is not None:
            tensors["film"] = self.film
        return safetensors.numpy.save({name: np.array(value, np.float32, order="C") for name, value in tensors.items()})

    @classmethod
    def decode(
        cls, data: bytes, *, film: tuple[int, ...] | None, head: Shapes, finder: Shapes, gallery: Shapes
    ) -> Self | None:
        """None unless the file has sane tensors of these shapes. Any others in it are passed over."""
        try:
            tensors = safetensors.numpy.load(data)
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
            return None
        shapes = _prefixed("head", head) | _prefixed("finder", finder) | _prefixed("gallery", gallery)
        if film is not None:
            shapes["film"] = film
        if not all(name in tensors and _fits(tensors[name], shape) for name, shape in shapes.items()):
            return None
        return cls(
            film=None if film is None else tensors["film"],
            head={name: tensors[f"head.{name}"] for name in head},
            finder={name: tensors[f"finder.{name}"] for name in finder},
            gallery={name: tensors[f"gallery.{name}"] for name in gallery},
        )


def _prefixed(part: str, values: Mapping[str, Value]) -> dict[str, Value]:
    return {f"{part}.{name}": value for name, value in values.items()}


def _fits(value: Array, shape: tuple[int, ...]) -> bool:
    if value.dtype != np.float32 or value.ndim != len(shape):
        return False
    if any(wanted not in (ANY_SIZE, found) for wanted, found in zip(shape, value.shape, strict=True)):
        return False
    return bool((np.abs(value) < _LARGEST_VALUE).all())
