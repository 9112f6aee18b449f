"""The graphs of a focus model's bundle, and their golden tensors."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from fewshot_mobile.models.focus.features import Features, TrunkOutput
from fewshot_mobile.models.focus.head import FocusHead
from fewshot_mobile.models.graphs import SHARED_DESCRIPTIONS, GoldenTask, GraphPlan
from fewshot_mobile.runtime.heads.focus import NONE

if TYPE_CHECKING:
    from fewshot_mobile.models.focus.model import FocusModel

MANY_OBJECTS = 36
"""More than a block of rows, with more than two blocks of photos between them."""

DESCRIPTIONS = SHARED_DESCRIPTIONS | {
    "detail": "Colour and the trunk's earlier maps, for each cell of the grid",
    "summary": "Colour and the trunk's maps, pooled over the photo",
    "whole": "Features of the whole photo",
    "local": "A unit feature vector for each cell of the grid, row by row",
    "saliency": "For each cell, the logit that any object is there",
    "balance": "The share of the distance that the whole photo's features give",
}


def _trunk(model: "FocusModel", photo: Tensor) -> TrunkOutput:
    return model.from_pixels(photo)


def _set_encoder(model: "FocusModel", summary: Tensor) -> list[Tensor]:
    return [model.set_encoder(summary)]


def _film_generator(model: "FocusModel", task: Tensor) -> list[Tensor]:
    return [model.generate(task)]


def _classifier(model: "FocusModel", maps: Tensor, detail: Tensor, summary: Tensor, film: Tensor) -> Features:
    return model.classifier(TrunkOutput(maps, detail, summary), film)


GRAPHS = (
    GraphPlan("trunk", _trunk, ["photo"], TrunkOutput._fields, quantised=True),
    GraphPlan("set_encoder", _set_encoder, ["summary"], ["embedding"]),
    GraphPlan("film_generator", _film_generator, ["task"], ["film"]),
    GraphPlan("classifier", _classifier, [*TrunkOutput._fields, "film"], Features._fields, quantised=True),
)


def golden_tensors(model: "FocusModel", task: GoldenTask) -> dict[str, Tensor]:
    context = model.from_pixels(task.teach)
    embeddings = model.set_encoder(context.summary)
    mean_embedding = embeddings[task.labels != NONE].mean(0, keepdim=True)
    film = model.generate(mean_embedding)
    taught = model.classifier(context, film)
    asked = model.classifier(model.from_pixels(task.ask), film)
    tensors = {
        **{f"first.{name}": value[:1] for name, value in context._asdict().items()},
        "first.embedding": embeddings[:1],
        "task": mean_embedding,
        "film": film,
        **{f"teach.{name}": value for name, value in taught._asdict().items()},
        **{f"ask.{name}": value for name, value in asked._asdict().items()},
        **_answers("answer", model.head, taught, task.labels, asked),
    }
    return tensors | _many_blocks(model.head, taught, asked) if model.exports_head_as_graphs else tensors


def _many_blocks(head: FocusHead, taught: Features, asked: Features) -> dict[str, Tensor]:
    """A task that takes a host through several blocks. It teaches the same few photos again and again."""
    shots = torch.arange(MANY_OBJECTS) % 3 + 1
    labels = torch.cat([torch.arange(MANY_OBJECTS).repeat_interleave(shots), torch.full([2], NONE)])
    picks = torch.randint(len(taught.whole), labels.shape, generator=torch.Generator().manual_seed(0))
    answers = _answers("many", head, taught.select(picks), labels, asked)
    return {"many.picks": picks.int(), "many.labels": labels.int(), **answers}


def _answers(prefix: str, head: FocusHead, taught: Features, labels: Tensor, asked: Features) -> dict[str, Tensor]:
    comparison = head.compare(head.fit(taught, labels), asked)
    return {
        f"{prefix}.scores": comparison.logits.softmax(1),
        f"{prefix}.match": head.match(comparison),
        f"{prefix}.boxes": head.boxes(comparison),
    }
