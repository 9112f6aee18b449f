"""Gives the runtime's own teaching the batches and the mixed precision that its rivals have."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fewshot_mobile.bench.batches import Batched
from fewshot_mobile.models.focus.model import FocusModel
from fewshot_mobile.models.in_memory import InMemoryBundle
from fewshot_mobile.runtime.bundle.opening import Tensors
from fewshot_mobile.runtime.finding.graphs import CELLS

Work = Callable[[str, Sequence[Tensor]], Sequence[Tensor]]
"""From a graph's name and its inputs to its outputs, on the device."""


class BatchedBundle(InMemoryBundle):
    """The photos of one `run_each` share their film."""

    def __init__(self, model: FocusModel) -> None:
        super().__init__(model)
        self._batched = Batched(model)

    def on(self, tuned: FocusModel) -> Self:
        """For a tuned copy of the model. A new bundle would run every graph once, within a rival's time."""
        bundle = copy.copy(self)
        bundle._model = tuned
        return bundle

    def run_each(self, graph_name: str, inputs: Iterable[Mapping[str, NDArray[Any]]]) -> Iterator[Tensors]:
        waiting = iter(inputs)
        while batch := list(islice(waiting, self._batched.size)):
            outputs = self._run_together(graph_name, [each for each in batch if each])
            yield from (next(outputs) if each else {} for each in batch)

    def _run_together(self, graph_name: str, batch: Sequence[Mapping[str, NDArray[Any]]]) -> Iterator[Tensors]:
        plan = self._plans[graph_name]
        stacks = [np.stack([each[name] for each in batch]) for name in plan.inputs]
        for row in zip(*self._call(self._of_stacks, graph_name, stacks), strict=True):
            yield dict(zip(plan.outputs, row, strict=True))

    def _call(self, work: Work, graph_name: str, arrays: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        outputs = work(graph_name, [torch.from_numpy(each).to(self._model.device) for each in arrays])
        return [each.cpu().numpy() for each in outputs]

    @torch.no_grad()
    def _of_stacks(self, graph_name: str, stacks: Sequence[Tensor]) -> list[Tensor]:
        plan = self._plans[graph_name]
        function = partial(plan.function, self._model)
        with self._batched.mixed_precision():
            if graph_name == CELLS:  # It is written for one picture.
                outputs = torch.vmap(function)(*stacks)
            else:
                named = zip(plan.inputs, stacks, strict=True)
                joined = (each[0] if name == "film" else each[:, 0] for name, each in named)
                outputs = [each[:, None] for each in function(*joined)]
        return [each.float().contiguous() for each in outputs]
