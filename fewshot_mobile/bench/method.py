"""What the benchmark needs to know of a way to teach."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]
"""[photos, size, size, 3]."""


@dataclass(frozen=True)
class Photos:
    """Decoded: as large as a profile keeps them, which crops are cut from, and as the trunk takes them whole."""

    images: Sequence[Image.Image]
    pixels: Pixels

    @staticmethod
    def of_pixels(pixels: Pixels) -> "Photos":
        return Photos([Image.fromarray(each) for each in pixels], pixels)

    def __len__(self) -> int:
        return len(self.pixels)

    def select(self, places: Sequence[int]) -> "Photos":
        return Photos([self.images[place] for place in places], self.pixels[list(places)])


Predictor = Callable[[Photos], NDArray[np.float32]]
"""Gives probabilities: [photos, objects]."""

AMORTIZED = "amortized"
HEAD_ALONE = "amortized, head alone"
"""Of a model that has a judge: without the finder's views and the closer look."""
FILM_BEHIND_TRUNK = "FiLM behind the trunk"
WITH_CLOSER_LOOK = ", with our closer look"
PYTORCH = "PyTorch"
CUDA_GRAPH = "PyTorch, as a CUDA graph"
ONNX_RUNTIME = "ONNX Runtime"


@dataclass(frozen=True)
class Method:
    name: str
    runtime: str
    teach: Callable[[Photos, Sequence[int], Sequence[int], float], Iterator[Predictor]]
    """Takes the photos, their labels, rising numbers of steps and the learning rate. After each number of steps it
    yields a recogniser, which is good until the next is asked for."""
    steps: int = 0
    learning_rate: float = 0.0
    closer_look: Callable[[Predictor, Photos, Sequence[int]], Predictor] | None = None
    """Gives that recogniser the finder's views and the judge. The run and the rate are those of the method without."""

    @property
    def title(self) -> str:
        return self.name + WITH_CLOSER_LOOK if self.closer_look else self.name

    def __call__(self, photos: Photos, labels: Sequence[int]) -> Predictor:
        return next(taught_together([self], photos, labels))[1]


def taught_together(
    methods: Sequence[Method], photos: Photos, labels: Sequence[int]
) -> Iterator[tuple[Method, Predictor]]:
    """Methods that differ only in their steps or their closer look are read off one run."""
    runs: dict[tuple[str, str, float], list[Method]] = {}
    for method in methods:
        runs.setdefault((method.name, method.runtime, method.learning_rate), []).append(method)
    for run in runs.values():
        stops = sorted({method.steps for method in run})
        for steps, taught in zip(stops, run[0].teach(photos, labels, stops, run[0].learning_rate), strict=True):
            for method in (each for each in run if each.steps == steps):
                yield method, method.closer_look(taught, photos, labels) if method.closer_look else taught
