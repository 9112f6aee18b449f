"""Scenes of coloured squares, and graphs that find them by colour, so that the host loop needs no weights."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from PIL import Image, ImageDraw
from scipy import ndimage

from fewshot_mobile.runtime.bundle.manifest import (
    FinderSpec,
    GraphSpec,
    HeadSpec,
    Manifest,
    ModelSpec,
    PhotoSpec,
    TensorSpec,
)
from fewshot_mobile.runtime.finding.boxes import overlap
from fewshot_mobile.runtime.finding.graphs import CELLS, LOCATE, QUARTERS, VERIFY
from fewshot_mobile.runtime.finding.search import Search

PAINTS = {
    "red": (230, 20, 20),
    "green": (20, 230, 20),
    "blue": (20, 20, 230),
    "yellow": (230, 230, 20),
    "cyan": (20, 230, 230),
    "crimson": (230, 20, 45),  # The graphs take it for red too, though less surely.
}
SIZE = (400, 300)
SIDE = 96
BLOCK_OBJECTS = 2  # so that three objects need a second block
BLOCK_VIEWS = 16
_CELL = 6
_SAME_PAINT = 40
_SURE = 6.0

MANIFEST = Manifest(
    target="onnx",
    precision="float32",
    exporter="",
    model=ModelSpec("painted", "", ""),
    requires=(),
    photo=PhotoSpec(SIDE),
    graphs={
        LOCATE: GraphSpec(
            "",
            (
                TensorSpec("views", "float32", (BLOCK_VIEWS, 3)),
                TensorSpec("shares", "float32", (BLOCK_OBJECTS, BLOCK_VIEWS)),
            ),
            (),
        )
    },
    head=HeadSpec("focus", {}),
    finder=FinderSpec({"bias": -1.5, "closer_look": 0.8, "scan": 0.2, "rivalry": 0.5}),
    golden="",
    files={},
)


@dataclass(frozen=True)
class Square:
    paint: str
    x: int
    y: int
    side: int = 50

    @property
    def corners(self):
        return np.array([self.x, self.y, self.x + self.side, self.y + self.side], float)


def wall(size=SIZE, seed=0):
    """Grey, with enough grain for the camera's motion to be told."""
    grain = np.random.default_rng(seed).integers(90, 170, (size[1] // 4, size[0] // 4), np.uint8)
    return Image.fromarray(grain).resize(size, Image.Resampling.BICUBIC).convert("RGB")


def scene(*squares, size=SIZE):
    image = wall(size)
    for square in squares:
        ImageDraw.Draw(image).rectangle((square.corners - [0, 0, 1, 1]).tolist(), PAINTS[square.paint])
    return image


def assert_found(found, *squares):
    """Each square once, with a good box, and nothing else."""
    assert sorted(each.name for each in found) == sorted(square.paint for square in squares)
    for square in squares:
        boxes = np.array([corners_of(each.box) for each in found if each.name == square.paint])
        assert overlap(boxes, square.corners).max() > 0.6, (square, found)


def corners_of(box):
    x, y, width, height = box
    return np.array([x, y, x + width, y + height], float)


def search(taught=("red", "green", "blue"), sought=None, strictness=0.5, none=(), graphs=None, turns=1):
    """`none` are paints that were taught as "none of these"."""
    views = np.repeat(np.float32([PAINTS[name] for name in (*taught, *none)]), QUARTERS, 0)
    state = {"views": views, "counts": np.full(len(views) // QUARTERS, QUARTERS, np.float32)}
    manifest = replace(MANIFEST, finder=FinderSpec(MANIFEST.finder.settings | {"turns": turns}))
    return Search(manifest, (graphs or Graphs()).run, state, taught, sought or taught, strictness)


class Graphs:
    """A view is a colour, and a picture's cells are its pixels."""

    def __init__(self):
        self.calls = Counter()

    def run(self, graph, tensors):
        self.calls[graph] += 1
        if graph == "trunk":
            assert tensors["photo"].shape == (1, SIDE, SIDE, 3)
            return {"pixels": tensors["photo"][0]}
        if graph == CELLS:
            return tensors
        paints = tensors["shares"] @ tensors["views"]
        return {LOCATE: _locate, VERIFY: _verify}[graph](tensors["pixels"], paints)


def _locate(pixels, paints):
    middles = np.s_[_CELL // 2 :: _CELL, _CELL // 2 :: _CELL]
    maps = [_patches(pixels, paint, middles) for paint in paints]
    return {
        "heat": np.float32([heat.ravel() for heat, _ in maps]),
        "boxes": np.float32([boxes.reshape(-1, 4) for _, boxes in maps]),
    }


def _verify(pixels, paints):
    crops = [crop for half in np.vsplit(pixels, 2) for crop in np.hsplit(half, 2)]
    looks = [[_patches(crop, paint, (SIDE // 4, SIDE // 4)) for paint in paints] for crop in crops]
    return {
        "odds": np.float32([[odds for odds, _ in look] for look in looks]),
        "boxes": np.float32([[box for _, box in look] for look in looks]),
    }


def _patches(pixels, paint, places):
    """At these places, the odds that a pixel has the paint, and the box of the patch that it is part of."""
    distance = np.abs(pixels - paint).max(-1)
    numbers, _ = ndimage.label(distance < _SAME_PAINT)
    patches = [(across.start, down.start, across.stop, down.stop) for down, across in ndimage.find_objects(numbers)]
    boxes = np.array([(0, 0, 1, 1), *patches]) / len(pixels)
    odds = np.where(numbers > 0, _SURE - distance / 10, -_SURE)
    return odds[places], boxes[numbers[places]]
