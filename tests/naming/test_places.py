import numpy as np
import pytest

from fewshot_mobile.runtime.finding.candidates import HeatMap
from fewshot_mobile.runtime.naming.places import MOST_PLACES, most_prominent, places_in

APART = np.float32([[0.2 * number, 0.4, 0.2 * number + 0.15, 0.6] for number in range(5)])
LARGE = np.float32([0.2, 0.2, 0.8, 0.8])
SMALL = np.float32([0.4, 0.4, 0.6, 0.6])


def cells_looked_at(heat, local=None, boxes=APART):
    """`heat` has a row for each object, and a column for each box."""
    heat = np.float32(heat)
    boxes = boxes[: heat.shape[1]]
    places = places_in(HeatMap(heat, np.stack([boxes] * len(heat))), np.float32(local or [0] * len(heat)))
    return [int(np.abs(boxes - place).sum(1).argmin()) for place in places]


def test_a_cold_photo_still_gets_one_look():
    assert cells_looked_at([[-30, -20], [-25, -40]]) == [1]


def test_the_heads_distance_helps_to_choose_the_first_place():
    heat = [[3, -9], [-9, 2]]
    assert cells_looked_at(heat) == [0, 1]
    assert cells_looked_at(heat, local=[0, -0.5]) == [1, 0]


@pytest.mark.parametrize(
    ("second", "looks"),
    [([-9, -0.9], [0, 1]), ([-9, -1.1], [0]), ([0.9, 3], [0, 1]), ([1.1, 3], [0])],
    ids=["warm", "cold", "stands out", "is nearly as warm at the first place"],
)
def test_another_place_needs_an_object_that_stands_out_there(second, looks):
    assert cells_looked_at([[5, -9], second]) == looks


def test_a_part_of_a_place_gets_no_look_of_its_own():
    assert cells_looked_at([[5, -9], [-9, 4]], boxes=np.stack([LARGE, SMALL])) == [0]


def test_only_the_likeliest_few_places_get_looks():
    assert cells_looked_at(np.diag([10, 11, 12, 13, 14]) - 9) == [4, 3, 2, 1, 0][:MOST_PLACES]


@pytest.mark.parametrize(
    ("boxes", "matches", "chosen"),
    [
        ([SMALL, LARGE], [0.99, 0.6], 1),
        ([SMALL + 0.3, SMALL], [0.9, 0.9], 1),
        ([LARGE, SMALL], [0.49, 0.5], 1),
        ([LARGE, SMALL], [0.1, 0.2], 1),
        ([LARGE, LARGE], [0.6, 0.9], 1),
        ([LARGE, LARGE[::-1]], [0.4, 0.6], 1),
        ([SMALL, SMALL], [0.0, 0.0], 0),
    ],
    ids=["larger", "more central", "the only one known", "neither known", "surer", "with no area", "a tie"],
)
def test_the_most_prominent_thing(boxes, matches, chosen):
    assert most_prominent(boxes, matches) == chosen
