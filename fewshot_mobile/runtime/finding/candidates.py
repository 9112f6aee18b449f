"""From each object's heat map to the few places that are worth a closer look."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fewshot_mobile.runtime.finding.boxes import Boxes, overlap
from fewshot_mobile.runtime.heads.protocol import Array

# Heats are logits.
LEAST_HEAT = -4.0
STRONG_HEAT = 1.0
HEAD_START = 1.5  # of each object's best candidate, so that copies of one thing do not crowd out the others
USUAL_CALLS = 2  # of the trunk, for closer looks
MOST_LOOKS = 48
MOST_COPIES = 12
WEAK_RUNNERS_UP = 16  # of all objects together
VOTES_ABOVE = 0.4
SAME_THING_ABOVE = 0.3
SAME_CROP_ABOVE = 0.6
_COLD = LEAST_HEAT - 1


@dataclass(frozen=True)
class HeatMap:
    """For each sought object and each cell that was scanned: is the object there, and what is its box?"""

    heat: Array  # [objects, cells]
    boxes: Boxes  # [objects, cells, 4], in the photo's pixels

    def heat_at(self, box: Boxes) -> Array:
        """For each object, the most heat of a cell that puts it about there."""
        rows, heat, boxes = self._warm_cells
        is_there = overlap(boxes, box) > SAME_THING_ABOVE
        most = np.full(len(self.heat), _COLD, np.float32)
        np.maximum.at(most, rows[is_there], heat[is_there])
        return most

    @cached_property
    def _warm_cells(self) -> tuple[NDArray[np.intp], Array, Boxes]:
        rows, cells = np.nonzero(self.heat > _COLD)
        return rows, self.heat[rows, cells], self.boxes[rows, cells]


@dataclass(frozen=True)
class Candidate:
    row: int
    heat: float
    box: Boxes
    is_best: bool

    @property
    def promise(self) -> float:
        return self.heat + HEAD_START * self.is_best


def candidates_in(heat_map: HeatMap) -> list[Candidate]:
    """Every object has at least one. The most promising come first."""
    peaks = [peaks_of(row, heat_map) for row in range(len(heat_map.heat))]
    found = [next(each) for each in peaks]
    for count, runner_up in enumerate(heapq.merge(*peaks, key=lambda each: -each.heat)):
        if count >= WEAK_RUNNERS_UP and runner_up.heat < STRONG_HEAT:
            break
        found.append(runner_up)
    return sorted(found, key=lambda each: -each.promise)


def places_to_look(candidates: Sequence[Candidate], looks_a_call: int) -> list[Boxes]:
    """Candidates of different objects at one place share a look."""
    places: list[Boxes] = []
    for candidate in candidates:
        # Past the usual number of calls, only a strong candidate is worth another.
        needs_call = len(places) >= USUAL_CALLS * looks_a_call and len(places) % looks_a_call == 0
        if len(places) == MOST_LOOKS or (needs_call and candidate.promise < STRONG_HEAT):
            break
        is_new = not places or overlap(np.array(places), candidate.box).max() < SAME_CROP_ABOVE
        if is_new and candidate.heat >= LEAST_HEAT:
            places.append(candidate.box)
    return places


def peaks_of(row: int, heat_map: HeatMap) -> Iterator[Candidate]:
    """One object's candidates, hottest first. There is at least one."""
    all_heat = heat_map.heat[row]
    warm = np.flatnonzero(all_heat >= min(LEAST_HEAT, all_heat.max()))
    heat = all_heat[warm]
    boxes = heat_map.boxes[row, warm]
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    is_free = np.ones(len(warm), bool)
    for number in range(MOST_COPIES):
        if not is_free.any():
            return
        peak = int(np.where(is_free, heat, -np.inf).argmax())
        is_voter = overlap(boxes, boxes[peak]) > VOTES_ABOVE
        is_voter[peak] = True
        votes = is_voter * np.exp(np.minimum(heat - heat[peak], 0))
        box = votes @ boxes / votes.sum()
        yield Candidate(row, float(heat[peak]), box, is_best=number == 0)
        is_inside = ((middles > box[:2]) & (middles < box[2:])).all(1)
        is_free &= ~(is_voter | is_inside | (overlap(boxes, box) > SAME_THING_ABOVE))
