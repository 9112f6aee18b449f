"""Records a whole teaching as one CUDA graph, so that its time is the GPU's and not that of launching kernels."""

import gc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor

from fewshot_mobile.bench.batches import Lesson, Teaching
from fewshot_mobile.bench.method import Photos, Pixels, Predictor

Result = TypeVar("Result")

_REHEARSED_STEPS = 2


@dataclass(frozen=True)
class _Recording:
    key: object
    graph: torch.cuda.CUDAGraph
    photos: Tensor
    labels: Tensor
    predictor: Predictor
    """It reads tensors that each replay writes again."""


class Replayed:
    """A method's `teach`. It records again when the task's size, the steps or the rate change.

    Recordings may share a memory pool, since a replay starts from nothing but its photos and labels. A recogniser is
    then good only until the next replay of any of them.
    """

    def __init__(self, teaching: Teaching, device: torch.device, pool: "torch.cuda._POOL_HANDLE") -> None:
        self._teaching = teaching
        self._device = device
        self._pool = pool
        self._recording: _Recording | None = None

    def __call__(self, photos: Photos, labels: Sequence[int], stops: Sequence[int], rate: float) -> Iterator[Predictor]:
        for steps in stops:
            with torch.cuda.device(self._device):
                key = photos.pixels.shape, max(labels), steps, rate
                if self._recording is None or self._recording.key != key:
                    self._recording = self._record(key, photos.pixels, labels, steps, rate)
                self._recording.photos.copy_(torch.from_numpy(photos.pixels))
                self._recording.labels.copy_(torch.tensor(labels))
                self._recording.graph.replay()
            yield self._recording.predictor

    def _record(self, key: object, photos: Pixels, labels: Sequence[int], steps: int, rate: float) -> _Recording:
        pixels = torch.tensor(photos, device=self._device)
        lesson = Lesson.of(pixels, labels, self._device)
        graph, predictor = record(
            lambda: next(self._teaching(lesson, [steps], rate)),
            lambda: next(self._teaching(lesson, [min(steps, _REHEARSED_STEPS)], rate)),
            self._pool,
        )
        return _Recording(key, graph, pixels, lesson.labels, predictor)


def record(
    work: Callable[[], Result], rehearsal: Callable[[], object], pool: "torch.cuda._POOL_HANDLE"
) -> tuple[torch.cuda.CUDAGraph, Result]:
    """Libraries choose kernels and take memory on first use, which a recording cannot hold. Hence the rehearsal."""
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        rehearsal()
    gc.collect()  # Freeing an old graph would spoil this one.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, pool):
        return graph, work()
