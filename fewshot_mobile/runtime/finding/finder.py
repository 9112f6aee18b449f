"""Scans a frame for every sought object, and then looks closely at the best places."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.runtime.finding import cutting, graphs
from fewshot_mobile.runtime.finding.blocks import Block, blocks_of
from fewshot_mobile.runtime.finding.boxes import Boxes, clipped, nesting, placed
from fewshot_mobile.runtime.finding.candidates import LEAST_HEAT, Candidate, HeatMap, candidates_in, places_to_look
from fewshot_mobile.runtime.finding.graphs import QUARTERS, Tensors
from fewshot_mobile.runtime.finding.looks import Look, with_claims
from fewshot_mobile.runtime.heads.protocol import Array, RunGraph, State
from fewshot_mobile.runtime.photos.images import Pixels
from fewshot_mobile.support.errors import FsmError

FRAME_SIDE = 720
"""The short side at which a photo is read: the scan needs less, but a closer look gains from it."""
MARGIN = 1.2
CLOSER_BOX_SHARE = 0.6  # The rest of a box is the scan's.
PART_ABOVE = 0.35  # The boxes of the two ends of a long thing share little.
UNSEEN_ODDS = -8.0
"""Added to the odds of a candidate that had no closer look, so that it is never announced."""


@dataclass(frozen=True)
class Hit:
    label: int
    odds: float
    """The logit of its match."""
    box: Boxes


class Finder:
    """Seeks the objects with these `labels`. The others only compete for a place. Any thread may call it."""

    def __init__(self, manifest: Manifest, run: RunGraph, state: State, labels: Sequence[int]) -> None:
        assert manifest.finder is not None
        self.side = manifest.photo.size
        self._settings = manifest.finder.settings
        self.looks_a_call = QUARTERS // int(graphs.turns_of(self._settings))
        self._run = run
        self._labels = list(labels)
        shapes = manifest.graphs[graphs.LOCATE].input_shapes
        everything = list(range(len(state["counts"])))
        self._taught = blocks_of(state, everything, shapes)
        self._sought = self._taught if self._labels == everything else blocks_of(state, labels, shapes)

    @property
    def sought(self) -> int:
        return len(self._labels)

    def find(self, image: Image.Image) -> list[Hit]:
        """Best first, with at least one for each sought object."""
        return self.verify(image, self.scan(cutting.tiles_of(image, self.side), image.size))

    def verify(self, image: Image.Image, heat_map: HeatMap) -> list[Hit]:
        """As `find`, once the photo has been scanned."""
        candidates = candidates_in(heat_map)
        places = places_to_look(candidates, self.looks_a_call)
        hits = [self.unseen(candidate) for candidate in candidates if candidate.is_best]
        for place, look in zip(places, self.look(image, places), strict=True):
            hits += self.hits_of(look, heat_map.heat_at(place))
        return distinct(hits)

    def scan(self, tiles: Sequence[cutting.Tile], size: tuple[int, int]) -> HeatMap:
        heat, boxes = [np.zeros((self.sought, 0), np.float32)], [np.zeros((self.sought, 0, 4), np.float32)]
        for tile in tiles:
            found = locate(self._run, self._cells(tile.pixels()), self._sought)
            heat.append(found.heat)
            boxes.append(placed(found.boxes, tile.region))
        return HeatMap(np.concatenate(heat, 1), clipped(np.concatenate(boxes, 1), size))

    def look(self, image: Image.Image, places: Sequence[Boxes]) -> list[Look]:
        squares = [cutting.square_round(place, MARGIN) for place in places]
        crops = [cutting.crop(image, square, self.side // 2) for square in squares]
        looks = []
        for place, square, (odds, shares) in zip(places, squares, self._judged(crops), strict=True):
            boxes = CLOSER_BOX_SHARE * placed(shares, square) + (1 - CLOSER_BOX_SHARE) * place
            looks.append(Look(odds, clipped(boxes, image.size)))
        return with_claims(looks)

    def hits_of(self, look: Look, heat: Array) -> list[Hit]:
        """`heat` is the scan's at that place, for each sought object. Those that it did not put there are left out."""
        settings = self._settings
        own = look.odds[self._labels]
        behind = np.maximum(look.odds.max(), look.claim) - own
        odds = settings["bias"] + settings["closer_look"] * own + settings["scan"] * heat
        # One place shows one thing: an object that is beaten there has less than even odds.
        odds = np.where(behind > 0, np.minimum(odds - settings["rivalry"] * behind, -behind), odds)
        rows = np.flatnonzero((heat >= LEAST_HEAT) | (behind == 0)).tolist()
        return [Hit(self._labels[row], float(odds[row]), look.boxes[self._labels[row]]) for row in rows]

    def unseen(self, candidate: Candidate) -> Hit:
        return Hit(self._labels[candidate.row], min(candidate.heat, 0) + UNSEEN_ODDS, candidate.box)

    def _judged(self, crops: Sequence[Pixels]) -> Iterator[tuple[Array, Boxes]]:
        """For each crop, the odds of each taught row, and its box as shares of the crop."""
        if self.looks_a_call == 1:
            for crop in crops:
                odds, shares = self._judged_quarters(cutting.four_turns(crop))
                yield odds.mean(0), shares[0]
            return
        for start in range(0, len(crops), QUARTERS):
            batch = crops[start : start + QUARTERS]
            odds, shares = self._judged_quarters(cutting.mosaic(batch))
            yield from zip(odds[: len(batch)], shares, strict=False)

    def _judged_quarters(self, picture: Pixels) -> tuple[Array, Boxes]:
        cells = self._cells(picture)
        found = [(self._run(graphs.VERIFY, {**cells, **each.tensors}), each.objects) for each in self._taught]
        odds = np.concatenate([outputs["odds"][:, :used] for outputs, used in found], 1)
        shares = np.concatenate([outputs["boxes"][:, :used] for outputs, used in found], 1)
        return _finite(odds), _finite(shares)

    def _cells(self, pixels: Pixels) -> Tensors:
        return self._run(graphs.CELLS, self._run("trunk", {"photo": pixels[None]}))


def locate(run: RunGraph, cells: Tensors, blocks: Sequence[Block]) -> HeatMap:
    """Of one picture. Its boxes are shares of that picture, and may pass its edges."""
    found = [(run(graphs.LOCATE, {**cells, **each.tensors}), each.objects) for each in blocks]
    heat = np.concatenate([outputs["heat"][:used] for outputs, used in found])
    boxes = np.concatenate([outputs["boxes"][:used] for outputs, used in found])
    return HeatMap(_finite(heat), _finite(boxes))


def distinct(hits: Iterable[Hit]) -> list[Hit]:
    """Best first, without those that are a better one of the same object again, or a part of it."""
    by_label: dict[int, list[Hit]] = {}
    for hit in sorted(hits, key=lambda hit: -hit.odds):
        by_label.setdefault(hit.label, []).append(hit)
    kept = [hit for own in by_label.values() for hit in _without_repeats(own)]
    return sorted(kept, key=lambda hit: (-hit.odds, hit.label))


def _without_repeats(hits: Sequence[Hit]) -> list[Hit]:
    """Of one object, best first."""
    boxes = np.array([hit.box for hit in hits])
    repeats = are_one(boxes[:, None], boxes).tolist()
    kept: list[int] = []
    for number, row in enumerate(repeats):
        if not any(row[better] for better in kept):
            kept.append(number)
    return [hits[number] for number in kept]


def are_one(first: Boxes, second: Boxes) -> NDArray[np.bool_]:
    """Whether boxes of one object show the same instance."""
    return nesting(first, second) > PART_ABOVE


def _finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise FsmError("the bundle's finder gave numbers that are not finite; export it again in float32")
    return values
