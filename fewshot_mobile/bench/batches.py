"""Runs a model on photos a batch at a time, on its device."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from fewshot_mobile.bench.method import Pixels, Predictor
from fewshot_mobile.models.focus.features import Features, TrunkOutput
from fewshot_mobile.models.focus.model import FocusModel

CPU_BATCH = 5
GPU_BATCH = 128


@dataclass(frozen=True)
class Lesson:
    """A task's teaching photos. Its labels are on the device."""

    photos: Pixels | Tensor
    labels: Tensor
    objects: int

    @staticmethod
    def of(photos: Pixels | Tensor, labels: Sequence[int], device: torch.device) -> "Lesson":
        return Lesson(photos, torch.tensor(labels, device=device), max(labels) + 1)

    def members(self) -> Tensor:
        """[photos, objects]."""
        return functional.one_hot(self.labels, self.objects).float()


Teaching = Callable[[Lesson, Sequence[int], float], Iterator[Predictor]]
"""As a method's `teach`, from a lesson."""


class Batched:
    """With `remember`, it keeps the trunk's outputs for one task: the last three arrays of photos that it was given."""

    def __init__(self, model: FocusModel, remember: bool = False) -> None:
        self.model = model
        self._recent: deque[tuple[Pixels | Tensor, list[TrunkOutput]]] = deque(maxlen=3 if remember else 0)

    @property
    def size(self) -> int:
        return CPU_BATCH if self.model.device.type == "cpu" else GPU_BATCH

    def mixed_precision(self) -> torch.autocast:
        kind = self.model.device.type
        return torch.autocast(kind, torch.float16, enabled=kind == "cuda", cache_enabled=False)

    def split(self, photos: Pixels | Tensor) -> Iterator[Tensor]:
        for batch in torch.as_tensor(photos).split(self.size):
            yield batch.to(self.model.device).permute(0, 3, 1, 2).float()

    def trunk(self, batch: Tensor) -> TrunkOutput:
        with self.mixed_precision():
            output: TrunkOutput = self.model.trunk(batch)
        return output

    @torch.no_grad()
    def trunks(self, photos: Pixels | Tensor) -> list[TrunkOutput]:
        for seen, outputs in self._recent:
            if seen is photos:
                return outputs
        outputs = [self.trunk(batch) for batch in self.split(photos)]
        self._recent.append((photos, outputs))
        return outputs

    def features(self, trunks: Sequence[TrunkOutput], film: Tensor) -> Features:
        with self.mixed_precision():
            joined = Features.join([self.model.classifier(each, film) for each in trunks])
        return Features(*(part.float() for part in joined))
