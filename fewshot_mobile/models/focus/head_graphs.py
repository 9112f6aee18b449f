"""The focus head as a bundle's `head:graph`: its program, its graphs, and what each tensor holds."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from fewshot_mobile.models.focus.head_steps import Outputs, Steps
from fewshot_mobile.models.graphs import GraphPlan
from fewshot_mobile.runtime.bundle.manifest import HeadProgram, HeadSpec, HeadStep, HeadSweep, Per
from fewshot_mobile.runtime.heads import focus, graph
from fewshot_mobile.runtime.heads.program import ASKED, NEXT

_FIT = (
    HeadStep("head_survey", "photo"),
    *[HeadStep("head_focus", "photo")] * focus.ROUNDS,
    HeadStep("head_residuals", "photo"),
    HeadStep("head_whiten", "photo", HeadSweep("head_sweep", each="whole_residuals", against="whole_basis")),
    HeadStep("head_rows", "row", HeadSweep("head_sweep", each="whole_sums", against="whole_basis")),
)
_SCORE = (HeadStep("head_length", "photo"), HeadStep("head_compare", "row"), HeadStep("head_decide", "row"))
_STATE = ("templates", "whole_weights", "local_weights", "spread", "is_none", "whole_basis", "local_discount", "photos")


@dataclass(frozen=True)
class Sizes:
    whole: int
    cells: int
    local: int
    block: int = 32


@dataclass(frozen=True)
class _Graph:
    method: Callable[..., Outputs]
    writes: str
    description: str


_GRAPHS = {
    "head_survey": _Graph(Steps.survey, "pooled pooled_means whole_sums cell_sum photos", "Pools each photo once"),
    "head_focus": _Graph(Steps.focus, "pooled pooled_means local_sums", "Pools each photo on what its peers show"),
    "head_residuals": _Graph(
        Steps.residuals, "whole_residuals local_residuals local_scatter scatter", "Sets each photo against its mean"
    ),
    "head_sweep": _Graph(Steps.sweep, "swept", "Projects a block of vectors on a block of the basis"),
    "head_whiten": _Graph(Steps.whiten, "whole_basis local_discount", "Adds a block of photos to the whitening"),
    "head_rows": _Graph(
        Steps.rows, "templates whole_weights local_weights spread is_none", "Gives each row its template and weights"
    ),
    "head_length": _Graph(Steps.length, "discounted", "Measures the asked photo along a block of the basis"),
    "head_compare": _Graph(
        Steps.compare,
        "whole_distance local_distance peak nearness boxes nearest nearest_none nearness_sum softmax_sum",
        "Looks for each row's object in the asked photo",
    ),
    "head_decide": _Graph(Steps.decide, "scores match kept", "Gives each object its score and its match"),
}

# In a shape, B is the block, D and C are the sizes of `whole` and of a cell, and L is the number of cells.
_TENSORS: dict[str, tuple[Per | None, str, str]] = {
    "whole": ("photo", "B D", "Features of the whole photo"),
    "local": ("photo", "B L C", "A unit feature vector for each cell of the grid, row by row"),
    "saliency": ("photo", "B L", "For each cell, the logit that any object is there"),
    "pooled": ("photo", "B C", "The cells, pooled on the object"),
    "whole_residuals": ("photo", "B D", "The whole view, less its object's mean"),
    "local_residuals": ("photo", "B C", "The local view, less its object's mean"),
    "whole_basis": ("photo", "B D", "The rows of B, where I - B'B whitens the whole view"),
    "counts": ("row", "B", 'The number of photos of the object, or 0 for "none of these"'),
    "pooled_means": ("row", "B C", "The mean of the row's pooled cells"),
    "whole_sums": ("row", "B D", "The sum of the row's whole views"),
    "local_sums": ("row", "B C", "The sum of the row's local views"),
    "local_scatter": ("row", "B", "The sum of the squares of the row's local residuals"),
    "templates": ("row", "B C", "What a cell on the object looks like"),
    "whole_weights": ("row", "B D", "The whitened mean of the whole view"),
    "local_weights": ("row", "B C", "The whitened mean of the local view"),
    "spread": ("row", "B", "The log of how much the object's photos differ"),
    "is_none": ("row", "B", '1 for a photo of "none of these"'),
    "whole_distance": ("row", "B", "The log of the cosine distance in the whole view"),
    "local_distance": ("row", "B", "The log of the cosine distance in the local view"),
    "peak": ("row", "B", "How much the cells that were attended to resemble the template"),
    "nearness": ("row", "B", "2 less the distance in both views"),
    "boxes": ("row", "B 4", "x, y, width and height, as shares of the photo"),
    "scores": ("row", "B", "The probability that it is this object, given that it is one of them"),
    "match": ("row", "B", "How sure it is that this object is there"),
    "kept": ("row", "B", 'The share of the match that photos of "none of these" have left'),
    "objects": (None, "1", "The number of objects"),
    "photos": (None, "1", "The number of photos of objects"),
    "cell_sum": (None, "1 C", "The sum over those photos of their mean cell"),
    "scatter": (None, "2", "The sum of the squared residuals, in the whole and in the local view"),
    "local_discount": (None, "C C", "B'B, where I - B'B whitens the local view"),
    "each": (None, "B D", "A block of vectors of the whole view"),
    "against": (None, "B D", "A block of the basis"),
    "swept": (None, "B D", "What whitening takes from each vector of the block"),
    f"{ASKED}whole": (None, "1 D", "The classifier's `whole`, for the asked photo"),
    f"{ASKED}local": (None, "1 L C", "The classifier's `local`, for the asked photo"),
    f"{ASKED}saliency": (None, "1 L", "The classifier's `saliency`, for the asked photo"),
    f"{ASKED}balance": (None, "1 1", "The classifier's `balance`, for the asked photo"),
    "discounted": (None, "1", "What whitening takes from the squared length of the asked photo's whole view"),
    "nearest": (None, "3", "The nearness of the three nearest objects"),
    "nearest_none": (None, "1", 'The nearness of the nearest photo of "none of these", or 0'),
    "nearness_sum": (None, "1", "The sum of the objects' nearness"),
    "softmax_sum": (None, "1", "The denominator of the scores"),
}


def head_spec(settings: Mapping[str, float], sizes: Sizes) -> HeadSpec:
    """The graphs hold the settings. The manifest keeps the one that naming by a closer look reads too."""
    per_photo = tuple(name for name, (per, _, _) in _TENSORS.items() if per == "photo")
    per_row = tuple(name for name, (per, _, _) in _TENSORS.items() if per == "row")
    program = HeadProgram(sizes.block, per_photo, per_row, _STATE, _FIT, _SCORE)
    return HeadSpec(graph.KIND, {"veto": settings["veto"]}, program)


def graph_plans(settings: Mapping[str, float], sizes: Sizes, device: torch.device) -> list[GraphPlan]:
    letters = {"B": sizes.block, "D": sizes.whole, "L": sizes.cells, "C": sizes.local}
    examples = {
        name: torch.ones([letters.get(side) or int(side) for side in shape.split()])
        for name, (_, shape, _) in _TENSORS.items()
    }
    steps = Steps(settings, sizes.cells, sizes.block, device)
    return [_plan(name, each, steps, examples) for name, each in _GRAPHS.items()]


def _plan(name: str, planned: _Graph, steps: Steps, examples: Mapping[str, Tensor]) -> GraphPlan:
    inputs = list(inspect.signature(planned.method).parameters)[1:]
    writes = planned.writes.split()
    outputs = [NEXT + each if each in inputs else each for each in writes]

    def function(model: nn.Module, *tensors: Tensor) -> list[Tensor]:
        results = planned.method(steps, *tensors)
        return [results[each] for each in writes]

    descriptions = {each: _TENSORS[each.removeprefix(NEXT)][2] for each in [*inputs, *outputs]}
    return GraphPlan(
        name,
        function,
        inputs,
        outputs,
        {each: examples[each] for each in inputs},
        needs_float32=True,
        descriptions=descriptions | {name: planned.description},
        has_weights=False,
    )
