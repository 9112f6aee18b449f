"""Gives the runtime's own teaching the batches and the mixed precision that its rivals have."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from fewshot_mobile.bench.batches import Batched
from fewshot_mobile.models.focus.model import FocusModel
from fewshot_mobile.models.in_memory import InMemoryBundle
from fewshot_mobile.runtime.bundle.opening import Tensors
from fewshot_mobile.runtime.finding.graphs import CELLS


class BatchedBundle(InMemoryBundle):
    """The photos of one `run_each` share their film."""

    def __init__(self, model: FocusModel) -> None:
        super().__init__(model)
        self._batched = Batched(model)

    def run_each(self, graph_name: str, inputs: Iterable[Mapping[str, NDArray[Any]]]) -> Iterator[Tensors]:
        waiting = iter(inputs)
        while batch := list(islice(waiting, self._batched.size)):
            outputs = self._run_together(graph_name, [each for each in batch if each])
            yield from (next(outputs) if each else {} for each in batch)

    def _run_together(self, graph_name: str, batch: Sequence[Mapping[str, NDArray[Any]]]) -> Iterator[Tensors]:
        plan, model = self._plans[graph_name], self._model
        stacks = [torch.from_numpy(np.stack([each[name] for each in batch])).to(model.device) for name in plan.inputs]
        with torch.no_grad(), self._batched.mixed_precision():
            if graph_name == CELLS:  # It is written for one picture.
                outputs = torch.vmap(partial(plan.function, model))(*stacks)
            else:
                joined = (
                    each[0] if name == "film" else each[:, 0] for name, each in zip(plan.inputs, stacks, strict=True)
                )
                outputs = [each[:, None] for each in plan.function(model, *joined)]
        for row in zip(*(each.float().contiguous().cpu().numpy() for each in outputs), strict=True):
            yield dict(zip(plan.outputs, row, strict=True))
