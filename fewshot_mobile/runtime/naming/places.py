"""Which places of a photo get a closer look, and which of the things that were seen the photo is of."""

from collections.abc import Sequence

import numpy as np

from fewshot_mobile.runtime.finding.boxes import Boxes, middle, nesting
from fewshot_mobile.runtime.finding.candidates import HeatMap, peaks_of
from fewshot_mobile.runtime.heads.protocol import Array

MOST_PLACES = 3
LOCAL_WEIGHT = 4.0
ANOTHER_THING_FROM = -1.0  # heat
STANDS_OUT_BY = 2.0  # heat
SAME_PLACE_ABOVE = 0.5
OFF_MIDDLE_COST = 1.0


def places_in(heat_map: HeatMap, local: Array) -> list[Boxes]:
    """The likeliest object's place, and then those of objects that stand out somewhere else.

    `local` is the head's distance to each object.
    """
    best_heat = heat_map.heat.max(1)
    places: list[Boxes] = []
    explained = np.full_like(best_heat, -np.inf)
    for row in np.argsort(LOCAL_WEIGHT * local - best_heat, kind="stable").tolist():
        if places and best_heat[row] < max(ANOTHER_THING_FROM, explained[row] + STANDS_OUT_BY):
            continue
        box = next(peaks_of(row, heat_map)).box
        if not places or nesting(np.array(places), box).max() <= SAME_PLACE_ABOVE:
            places.append(box)
            explained = np.maximum(explained, heat_map.heat_at(box))
        if len(places) == MOST_PLACES:
            break
    return places


def most_prominent(boxes: Sequence[Boxes], matches: Sequence[float]) -> int:
    """Of the things with an even match or better, the one that is largest and nearest the middle. Else the surest.

    The boxes are shares of the photo.
    """
    corners = np.array(boxes)
    size = np.sqrt(np.maximum(corners[:, 2:] - corners[:, :2], 0).prod(1))
    prominence = size * np.exp(-OFF_MIDDLE_COST * np.linalg.norm(middle(corners) - 0.5, axis=1))
    match = np.array(matches)
    return int(np.where(match >= 0.5, 1 + match * prominence, match).argmax())
