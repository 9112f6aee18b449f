"""The finder's three graphs."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from fewshot_mobile.models.finder import grids
from fewshot_mobile.models.finder.describer import Cells
from fewshot_mobile.models.finder.matcher import Sought, for_each_object
from fewshot_mobile.models.graphs import GraphPlan
from fewshot_mobile.models.layers.pooling import ColourHistogram
from fewshot_mobile.runtime.finding.graphs import CELLS, LOCATE, QUARTERS, VERIFY

if TYPE_CHECKING:
    from fewshot_mobile.models.finder.model import FinderModel

BLOCK_OBJECTS = 10
BLOCK_VIEWS = 200
"""Enough for that many objects with five photos each."""
_CELLS_OUTPUTS = ("vectors", "layout", "subject", "subject_view", "quarters", "portrait")

DESCRIPTIONS = {
    CELLS: "Describes each cell of a picture, the subject of a photo, and the subjects of four crops",
    LOCATE: "Gives a heat map and boxes for each object of a block",
    VERIFY: "Judges the subjects of four crops against each object of a block",
    "vectors": "A unit vector for each cell",
    "layout": "For each cell, what is known of the thing that it lies on",
    "subject": "The box of a teaching photo's subject: left, top, right and bottom, as shares",
    "subject_view": "A view of a teaching photo's subject",
    "portrait": "A unit vector for the subject of a picture that holds one crop at four turns",
    "quarters": "A view of the subject of each quarter of the picture, row by row",
    "views": "The taught views of a block of objects, padded with zeros",
    "shares": "For each object of the block, 1 / n at each of its n views",
    "heat": "For each object and cell, the logit that the object is there",
    "odds": "For each quarter and object, the logit that the object is the quarter's subject",
    "boxes": "Left, top, right and bottom, as shares of the picture or of its quarter",
}


def _cells(model: "FinderModel", maps: Tensor, detail: Tensor) -> list[Tensor]:
    describer = model.finder.describer
    cells = model.cells(maps, detail)
    crops = cells.quarters()
    quarters = describer.views(crops)
    colours = grids.quarters(detail[..., : ColourHistogram.channels])
    subject = [describer.subject_box(cells), describer.subject_view(cells)]
    return [cells.vectors, cells.layout, *subject, quarters, describer.portrait(crops, quarters, colours)]


def _sought(model: "FinderModel", views: Tensor, shares: Tensor) -> Sought:
    sought: Sought = model.finder.generator(views, shares)
    return sought


def _locate(model: "FinderModel", vectors: Tensor, layout: Tensor, views: Tensor, shares: Tensor) -> list[Tensor]:
    locator = model.finder.locator
    cells = Cells(vectors, layout)
    sought = _sought(model, views, shares)
    heat, reaches = locator.all_pairs(locator.similarities(cells, sought), cells.hints, sought.code)
    return [heat.flatten(1), model.finder.describer.boxes(reaches)]


def _verify(
    model: "FinderModel", vectors: Tensor, layout: Tensor, quarters: Tensor, views: Tensor, shares: Tensor
) -> list[Tensor]:
    finder = model.finder
    crops = Cells(vectors, layout).quarters()
    sought = _sought(model, views, shares)
    heat, reaches = finder.locator.all_pairs(finder.locator.similarities(crops, sought), crops.hints, sought.code)
    boxes = finder.closer_box(heat, reaches, for_each_object(crops.crop_subject, len(shares)))
    return [finder.verifier(crops, quarters, sought), boxes.reshape(QUARTERS, len(shares), 4)]


def graph_plans(model: "FinderModel") -> list[GraphPlan]:
    views = torch.zeros(BLOCK_VIEWS, model.config.cell_size)
    block = {"views": views, "shares": torch.zeros(BLOCK_OBJECTS, BLOCK_VIEWS)}
    return [
        GraphPlan(CELLS, _cells, ["maps", "detail"], _CELLS_OUTPUTS),
        GraphPlan(LOCATE, _locate, ["vectors", "layout", *block], ["heat", "boxes"], block, needs_float32=True),
        GraphPlan(VERIFY, _verify, ["vectors", "layout", "quarters", *block], ["odds", "boxes"], needs_float32=True),
    ]
