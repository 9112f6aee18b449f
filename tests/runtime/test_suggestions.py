"""Which photos `fsm suggest` lists."""

import pytest

from fewshot_mobile.runtime.coaching import quality
from fewshot_mobile.runtime.coaching.suggestions import Candidate, doubt, most_helpful
from fewshot_mobile.runtime.results import Prediction, Sighting
from tests.runtime.pictures import picture


def answer(best, match):
    return Prediction(None, best, {best: 1.0}, None, {best: Sighting(match, None)})


def listed(count, *photos):
    """Each photo is its best object, its match, and the number of the view that it shows. Its file is its place."""
    candidates = [
        Candidate(str(place), answer(best, match), quality.measure(picture(0, view)))
        for place, (best, match, view) in enumerate(photos)
    ]
    return [int(each.file) for each in most_helpful(candidates, count, "missed")]


@pytest.mark.parametrize(("by", "expected"), [("missed", 0.46875), ("variation-ratio", 0.0625), ("entropy", 0.23379)])
def test_doubt_is_as_worked_by_hand(by, expected):
    assert doubt(answer("mug", 1 / 16), by) == pytest.approx(expected, abs=1e-5)


def test_a_thing_that_was_probably_missed_comes_before_a_plain_stranger_and_a_plain_name():
    assert listed(3, ("mug", 0.95, 0), ("mug", 0.001, 1), ("mug", 0.2, 2)) == [2, 1, 0]


def test_every_object_gets_a_photo_before_any_gets_two():
    photos = ("mug", 0.2, 0), ("mug", 0.3, 1), ("mug", 0.4, 2), ("keys", 0.8, 3), ("keys", 0.9, 4)
    assert listed(2, *photos) == [0, 3]
    assert listed(3, *photos) == [0, 1, 3]


def test_a_copy_of_a_listed_view_gives_its_place_to_the_next():
    assert listed(2, ("mug", 0.2, 0), ("mug", 0.21, 0), ("mug", 0.9, 1)) == [0, 2]
