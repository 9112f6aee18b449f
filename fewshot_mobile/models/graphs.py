"""How a model describes its bundle. The exporter needs nothing else of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor, nn

from fewshot_mobile.runtime.bundle.manifest import FinderSpec, HeadSpec, TensorSpec

SHARED_DESCRIPTIONS = {
    "trunk": "The part of the backbone that is the same for every task",
    "set_encoder": "Embeds one teaching photo",
    "film_generator": "Turns a task into FiLM scales and shifts",
    "classifier": "The rest of the backbone, adapted by FiLM",
    "photo": "The whole upright sRGB photo, resized whatever its aspect",
    "maps": "The trunk's last feature maps",
    "embedding": "One photo's embedding",
    "task": "The mean embedding of the teaching photos",
    "film": "The task's FiLM scales and shifts",
}
"""Of the graphs and tensors that every family has."""


@dataclass(frozen=True)
class GraphPlan:
    """One graph. Its shapes are fixed, and its tensors are wired to other graphs' by name."""

    name: str
    function: Callable[..., Sequence[Tensor]]
    """Takes the model and then the inputs, and gives the outputs. It may be called on a copy of the model."""
    inputs: Sequence[str]
    outputs: Sequence[str]
    examples: Mapping[str, Tensor] = field(default_factory=dict)
    """Of the inputs that are neither `photo`, nor `task`, nor an earlier graph's output."""
    quantised: bool = False
    """Whether it does enough work to be stored in 8 bits in an `int8` bundle."""
    needs_float32: bool = False
    """Whether its sums leave the range of float16, so that it stays in float32 in every bundle."""
    has_weights: bool = True
    """Whether it reads the model at all. One that does not is quicker to export."""
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """Those that are this graph's alone, in place of the bundle's."""


@dataclass(frozen=True)
class BundlePlan:
    graphs: Sequence[GraphPlan]
    """Each comes after those that feed it."""
    adapter: str
    head: HeadSpec
    descriptions: Mapping[str, str]
    """A line on each graph and each tensor, by name, for the files' metadata."""
    finder: FinderSpec | None = None

    @property
    def requires(self) -> tuple[str, ...]:
        return f"adapter:{self.adapter}", f"head:{self.head.kind}"


class GoldenTask(NamedTuple):
    """The photos are uint8 [photos, size, size, 3]. One label is that of "none of these"."""

    teach: Tensor
    labels: Tensor
    ask: Tensor


@torch.no_grad()
def with_examples(
    plan: BundlePlan, model: nn.Module, photo: Tensor
) -> Iterator[tuple[GraphPlan, dict[str, Tensor], dict[str, Tensor]]]:
    """Each graph, with an example of its inputs and of its outputs. `photo` is uint8 [1, size, size, 3]."""
    examples = {"photo": photo}
    for graph in plan.graphs:
        examples |= {name: value.to(photo.device) for name, value in graph.examples.items()}
        inputs = {name: examples[name] for name in graph.inputs}
        results = graph.function(model, *inputs.values())
        outputs = {name: value.contiguous() for name, value in zip(graph.outputs, results, strict=True)}
        examples |= outputs
        if "embedding" in outputs:  # The host takes the mean of these.
            examples["task"] = outputs["embedding"]
        yield graph, inputs, outputs


def specs_of(tensors: Mapping[str, Tensor]) -> tuple[TensorSpec, ...]:
    return tuple(
        TensorSpec(name, "uint8" if value.dtype == torch.uint8 else "float32", tuple(value.shape))
        for name, value in tensors.items()
    )
