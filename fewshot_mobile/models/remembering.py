"""A model as users meet it, made quicker by keeping what its frozen parts gave for each picture."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import NDArray
from safetensors.torch import save

from fewshot_mobile.data.answers import Answerer
from fewshot_mobile.data.bundle_learner import BundleLearner
from fewshot_mobile.models.classifier import AnyClassifier
from fewshot_mobile.models.finder.model import FinderModel
from fewshot_mobile.models.focus.cache import trunk_key
from fewshot_mobile.models.in_memory import InMemoryBundle
from fewshot_mobile.models.learners import PhotoLearner
from fewshot_mobile.runtime.bundle.opening import Tensors
from fewshot_mobile.runtime.finding.graphs import CELLS

_CALLS_KEPT = 2000
"""For the shipped default, that is about half a gigabyte."""


class Memory:
    """The outputs of the latest calls. Models may share one."""

    def __init__(self, calls: int = _CALLS_KEPT) -> None:
        self._room = calls
        self._outputs: OrderedDict[tuple[str, bytes], Tensors] = OrderedDict()

    def recall(self, graph_key: str, given: NDArray[Any], compute: Callable[[], Tensors]) -> Tensors:
        key = graph_key, hashlib.sha256(given.tobytes()).digest()
        if key not in self._outputs:
            self._outputs[key] = compute()
        self._outputs.move_to_end(key)
        if len(self._outputs) > self._room:
            self._outputs.popitem(last=False)
        return self._outputs[key]


class RememberingBundle(InMemoryBundle):
    """Episodes share photos, profiles share most crops, and a model shares its trunk and finder with its start."""

    def __init__(self, model: FinderModel, in_bfloat16: bool = False, memory: Memory | None = None) -> None:
        super().__init__(model, trunk_in_bfloat16=in_bfloat16)
        self._memory = memory or Memory()
        finder = {name: value for name, value in model.trained_state().items() if name.startswith("finder.")}
        self._trunk_key = f"{trunk_key(model)} {in_bfloat16}"
        self._cells_key = f"{self._trunk_key} {hashlib.sha256(save(finder)).hexdigest()}"

    def run(self, graph_name: str, tensors: Mapping[str, NDArray[Any]]) -> Tensors:
        run = super().run
        if graph_name == "trunk":
            return self._memory.recall(self._trunk_key, tensors["photo"], lambda: run(graph_name, tensors))
        if graph_name == CELLS:
            return self._memory.recall(self._cells_key, tensors["maps"], lambda: run(graph_name, tensors))
        return run(graph_name, tensors)


def users_learner(model: AnyClassifier, memory: Memory) -> Answerer:
    """With a finder, the runtime does more than the model's own forward pass, so the runtime's code is run."""
    if isinstance(model, FinderModel):
        return BundleLearner(RememberingBundle(model, memory=memory))
    return PhotoLearner(model)
