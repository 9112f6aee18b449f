"""Where the object is in each of its teaching photos."""

from collections.abc import Collection, Sequence

import numpy as np

from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.finding import graphs
from fewshot_mobile.runtime.finding.blocks import blocks_of
from fewshot_mobile.runtime.finding.boxes import overlap
from fewshot_mobile.runtime.finding.candidates import peaks_of
from fewshot_mobile.runtime.finding.finder import locate
from fewshot_mobile.runtime.finding.graphs import Tensors
from fewshot_mobile.runtime.heads.protocol import Array
from fewshot_mobile.runtime.learning.teaching_set import TeachingPhoto
from fewshot_mobile.runtime.learning.trunk import Trunk

SEEN_FROM = -2.0
"""With less heat than this, the other photos say nothing: they may show another side."""
AGREED_FROM = 0.7
"""A first guess that overlaps their box by this much stands, so that one more photo seldom moves the other crops."""

Corners = tuple[float, ...]
"""Left, top, right and bottom, as shares of the photo."""


class Subjects:
    """One photo gives a first guess, which in clutter is often wrong. Its object's other photos say what to seek."""

    def __init__(self, bundle: Bundle, trunk: Trunk) -> None:
        self._bundle = bundle
        self._trunk = trunk
        self._shapes = bundle.manifest.graphs[graphs.LOCATE].input_shapes
        self._kept: dict[tuple[str, ...], list[Corners]] = {}

    def keep_only(self, keys: Collection[str]) -> None:
        self._kept = {group: boxes for group, boxes in self._kept.items() if all(key in keys for key in group)}

    def of(self, photos: Sequence[TeachingPhoto]) -> list[Corners]:
        """`photos` are of one object."""
        group = tuple(photo.key for photo in photos)
        if group not in self._kept:
            cells = list(self._bundle.run_each(graphs.CELLS, self._trunk.in_turn(photos)))
            views = np.concatenate([each["subject_view"] for each in cells])
            self._kept[group] = [self._box(each, np.delete(views, place, 0)) for place, each in enumerate(cells)]
        return self._kept[group]

    def _box(self, cells: Tensors, others: Array) -> Corners:
        box = np.nan_to_num(cells["subject"][0]).clip(0, 1)
        if len(others):
            state = {"views": others, "counts": np.array([len(others)], np.float32)}
            best = next(peaks_of(0, locate(self._bundle.run, cells, blocks_of(state, [0], self._shapes))))
            found = best.box.clip(0, 1)
            if best.heat >= SEEN_FROM and overlap(found, box) < AGREED_FROM:
                box = found
        return tuple(box.tolist())
