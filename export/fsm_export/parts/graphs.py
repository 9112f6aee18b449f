"""Cuts a model into the graphs of a bundle. Shapes are fixed, a call takes one photo, and tensors are wired by name."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from torch import Tensor, nn

from fewshot_mobile.models.base import Model
from fewshot_mobile.models.classifier import AnyClassifier
from fewshot_mobile.models.graphs import specs_of, with_examples
from fewshot_mobile.runtime.bundle.manifest import GraphSpec

ModelT = TypeVar("ModelT", bound=Model)


@dataclass(frozen=True)
class Graph:
    name: str
    module: nn.Module
    """Takes the inputs in order, and returns a tuple of the outputs."""
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Tensor]
    """Both hold an example of each tensor."""
    descriptions: Mapping[str, str]
    """A line on the graph and on each tensor, by name."""
    quantised: bool = False
    needs_float32: bool = False
    has_weights: bool = True

    def spec(self, path: str) -> GraphSpec:
        return GraphSpec(path, specs_of(self.inputs), specs_of(self.outputs))


class _Part(nn.Module):
    """A function of the model as a module. An exporter keeps only the weights that the function uses."""

    def __init__(self, model: nn.Module, function: Callable[..., Sequence[Tensor]]) -> None:
        super().__init__()
        self.model = model
        self.function = function

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.function(self.model, *inputs))


def graphs_of(model: AnyClassifier, photo: Tensor) -> list[Graph]:
    """The graphs that the model names. `photo` is an example, uint8 [1, size, size, 3]."""
    plan = model.bundle_plan()
    graphs = []
    for each, inputs, outputs in with_examples(plan, model.eval(), photo):
        module = _Part(model if each.has_weights else nn.Identity(), each.function).eval()
        descriptions = {**plan.descriptions, **each.descriptions}
        traits = each.quantised, each.needs_float32, each.has_weights
        graphs.append(Graph(each.name, module, inputs, outputs, descriptions, *traits))
    return graphs


def copy_of(model: ModelT) -> ModelT:
    """A frozen copy whose weights an exporter may change."""
    return copy.deepcopy(model, {id(model.pretrained): model.pretrained}).requires_grad_(False)
