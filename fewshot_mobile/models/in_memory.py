"""A model's graphs run by PyTorch, so that the runtime's own code can drive a model that has not been exported."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray

from fewshot_mobile.models.classifier import AnyClassifier
from fewshot_mobile.models.graphs import specs_of, with_examples
from fewshot_mobile.runtime.bundle.manifest import GraphSpec, Manifest, ModelSpec, PhotoSpec
from fewshot_mobile.runtime.bundle.opening import Bundle, Tensors


class InMemoryBundle(Bundle):
    """It has no files. Its manifest holds the model's settings as they were when it was made."""

    def __init__(self, model: AnyClassifier, *, trunk_in_bfloat16: bool = False) -> None:
        plan = model.bundle_plan()
        size = model.config.size
        photo = torch.zeros(1, size, size, 3, dtype=torch.uint8, device=model.device)
        manifest = Manifest(
            target="onnx",
            precision="float32",
            exporter="",
            model=ModelSpec("", "", ""),
            requires=plan.requires,
            photo=PhotoSpec(size),
            graphs={
                graph.name: GraphSpec("", specs_of(inputs), specs_of(outputs))
                for graph, inputs, outputs in with_examples(plan, model, photo)
            },
            head=plan.head,
            finder=plan.finder,
            golden="",
            files={},
        )
        super().__init__(Path(), manifest, manifest_hash="", threads=1)
        self._model = model
        self._trunk_in_bfloat16 = trunk_in_bfloat16
        self._plans = {graph.name: graph for graph in plan.graphs}

    @torch.no_grad()
    def run(self, graph_name: str, tensors: Mapping[str, NDArray[Any]]) -> Tensors:
        plan = self._plans[graph_name]
        inputs = [torch.tensor(tensors[name], device=self._model.device) for name in plan.inputs]
        if self._trunk_in_bfloat16 and graph_name == "trunk":
            with torch.autocast(self._model.device.type, torch.bfloat16):
                outputs: Sequence[torch.Tensor] = [each.float() for each in plan.function(self._model, *inputs)]
        else:
            outputs = plan.function(self._model, *inputs)
        return {name: value.contiguous().cpu().numpy() for name, value in zip(plan.outputs, outputs, strict=True)}
