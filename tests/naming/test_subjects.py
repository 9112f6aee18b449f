"""Where teaching takes each object to be, and what it keeps from one lesson to the next."""

import numpy as np
import pytest

from fewshot_mobile.runtime.finding.boxes import overlap
from fewshot_mobile.runtime.finding.graphs import CELLS, LOCATE, QUARTERS
from fewshot_mobile.runtime.finding.subjects import Subjects
from fewshot_mobile.runtime.finding.views import MOST_PHOTOS
from fewshot_mobile.runtime.learning.learner import Learner
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet
from fewshot_mobile.runtime.learning.trunk import Trunk
from tests.naming.hues import HueBundle, Thing, teaching_photo, teaching_set

SMALL = Thing(0, x=150, y=100, side=36)
DISTRACTOR = Thing(5, x=10, y=10, side=80)
PLAIN = [teaching_photo(0, Thing(0, x=x)) for x in (30, 60, 90)]
CLUTTERED = teaching_photo(0, SMALL, DISTRACTOR)


@pytest.fixture
def bundle():
    return HueBundle()


@pytest.fixture
def subjects(bundle):
    return Subjects(bundle, Trunk(bundle))


def is_on(box, thing):
    return overlap(np.array(box), thing.corners) > 0.6


def test_one_photo_has_only_its_first_guess(subjects, bundle):
    assert is_on(*subjects.of([CLUTTERED]), DISTRACTOR)
    assert not bundle.calls[LOCATE]


def test_the_other_photos_put_a_wrong_guess_right_and_are_not_misled_by_it(subjects):
    *plain, cluttered = subjects.of([*PLAIN, CLUTTERED])
    assert is_on(cluttered, SMALL)
    assert plain == [subjects.of([photo])[0] for photo in PLAIN]


def test_a_photo_of_another_side_keeps_its_guess(subjects):
    assert is_on(subjects.of([*PLAIN, teaching_photo(0, DISTRACTOR)])[-1], DISTRACTOR)


def test_the_order_of_the_photos_does_not_matter(subjects):
    assert subjects.of([*PLAIN, CLUTTERED]) == subjects.of([CLUTTERED, *PLAIN[::-1]])[::-1]


def test_a_photo_has_the_same_angle_whatever_the_order_of_the_hashes(bundle):
    photos = [teaching_photo(0, Thing(0, side=side)) for side in (40, 70, 50)]

    def cut(*ordered):
        pictures = set()

        def run(graph, tensors):
            if graph == "trunk":
                pictures.add(tensors["photo"].tobytes())
            return HueBundle.run(bundle, graph, tensors)

        bundle.run = run
        Learner(bundle).finder_state(TeachingSet(("0",), ordered))
        return pictures

    assert cut(*photos) == cut(*photos[1:], photos[0])
    assert len(cut(*photos)) > len(photos)


def test_boxes_are_kept_until_one_of_their_photos_is_forgotten(subjects, bundle):
    for kept, calls in [(PLAIN, 3), (PLAIN, 3), (PLAIN[1:], 6)]:
        subjects.keep_only({photo.key for photo in kept})
        subjects.of(PLAIN)
        assert bundle.calls[CELLS] == calls


def test_a_forgotten_photo_no_longer_steers_the_crops_of_the_others(bundle):
    learner = Learner(bundle)

    def portrait_of_the_first(*photos):
        return learner.adapt(learner.describe(TeachingSet(("0",), photos))).finder["portraits"][0].argmax()

    assert portrait_of_the_first(CLUTTERED) == DISTRACTOR.hue
    assert portrait_of_the_first(CLUTTERED, *PLAIN) == SMALL.hue
    assert portrait_of_the_first(CLUTTERED) == DISTRACTOR.hue


@pytest.mark.parametrize(("shots", "crops"), [(1, 3), (2, 4), (3, 3), (MOST_PHOTOS + 2, MOST_PHOTOS)])
def test_each_crop_gives_four_views_and_a_portrait(bundle, shots, crops):
    state = Learner(bundle).finder_state(teaching_set(2, shots, none=[7]))
    assert (state["counts"] / QUARTERS).tolist() == [crops, crops, 1]
    assert state["portraits"].argmax(1).tolist() == [0] * crops + [1] * crops + [7]
    assert len(state["views"]) == QUARTERS * len(state["portraits"])


def test_a_new_object_costs_only_its_own_photos(bundle):
    learner = Learner(bundle)
    learner.finder_state(teaching_set(1, shots=3))
    first = bundle.calls.copy()
    learner.finder_state(teaching_set(2, shots=3))
    assert bundle.calls - first == first
