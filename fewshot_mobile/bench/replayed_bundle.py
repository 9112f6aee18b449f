"""Gives the runtime's own teaching the CUDA graphs that its rivals have."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fewshot_mobile.bench.batched_bundle import BatchedBundle, Work
from fewshot_mobile.bench.cuda_graphs import record
from fewshot_mobile.models.focus.model import FocusModel
from fewshot_mobile.runtime.bundle.opening import Tensors


class _Recording(NamedTuple):
    inputs: Sequence[Tensor]
    graph: torch.cuda.CUDAGraph
    outputs: Sequence[Tensor]


class ReplayedBundle(BatchedBundle):
    """The runtime cuts crops between its calls, so each call is a CUDA graph of its own, for each shape of its inputs.

    The graphs share a memory pool, since a call's outputs are fetched before the next.
    """

    def __init__(self, model: FocusModel) -> None:
        super().__init__(model)
        self._pool = torch.cuda.graph_pool_handle()
        self._recordings: WeakKeyDictionary[nn.Module, dict[object, _Recording]] = WeakKeyDictionary()

    def run(self, graph_name: str, tensors: Mapping[str, NDArray[Any]]) -> Tensors:
        plan = self._plans[graph_name]
        writable = [tensors[name].copy() for name in plan.inputs]
        return dict(zip(plan.outputs, self._call(self._of_one, graph_name, writable), strict=True))

    def _call(self, work: Work, graph_name: str, arrays: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        recordings = self._recordings.setdefault(self._model, {})
        key = graph_name, *(each.shape for each in arrays)
        with torch.cuda.device(self._model.device):
            if key not in recordings:
                inputs = [torch.tensor(each, device=self._model.device) for each in arrays]
                call = partial(work, graph_name, inputs)
                recordings[key] = _Recording(inputs, *record(call, call, self._pool))
            recording = recordings[key]
            for place, array in zip(recording.inputs, arrays, strict=True):
                place.copy_(torch.from_numpy(array))
            recording.graph.replay()
            return [each.cpu().numpy() for each in recording.outputs]

    @torch.no_grad()
    def _of_one(self, graph_name: str, inputs: Sequence[Tensor]) -> list[Tensor]:
        return [each.contiguous() for each in self._plans[graph_name].function(self._model, *inputs)]
