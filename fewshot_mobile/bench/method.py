"""What the benchmark needs to know of a way to teach."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""Decoded and resized photos: [photos, size, size, 3]."""
Predictor = Callable[[Pixels], NDArray[np.float32]]
"""Gives probabilities: [photos, objects]."""

AMORTIZED = "amortized"
FILM_BEHIND_TRUNK = "FiLM behind the trunk"
PYTORCH = "PyTorch"
CUDA_GRAPH = "PyTorch, as a CUDA graph"
ONNX_RUNTIME = "ONNX Runtime"


@dataclass(frozen=True)
class Method:
    name: str
    runtime: str
    teach: Callable[[Pixels, Sequence[int], Sequence[int], float], Iterator[Predictor]]
    """Takes the photos, their labels, rising numbers of steps and the learning rate. After each number of steps it
    yields a recogniser, which is good until the next is asked for."""
    steps: int = 0
    learning_rate: float = 0.0

    def __call__(self, photos: Pixels, labels: Sequence[int]) -> Predictor:
        return next(self.teach(photos, labels, [self.steps], self.learning_rate))


def taught_together(
    methods: Sequence[Method], photos: Pixels, labels: Sequence[int]
) -> Iterator[tuple[Method, Predictor]]:
    """Methods that differ only in their steps are read off one run."""
    runs: dict[tuple[str, str, float], list[Method]] = {}
    for method in sorted(methods, key=lambda method: method.steps):
        runs.setdefault((method.name, method.runtime, method.learning_rate), []).append(method)
    for run in runs.values():
        stops = [method.steps for method in run]
        yield from zip(run, run[0].teach(photos, labels, stops, run[0].learning_rate), strict=True)
