"""The small parts of the host's loop, each alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fewshot_mobile.runtime.finding import cutting
from fewshot_mobile.runtime.finding.blocks import blocks_of
from fewshot_mobile.runtime.finding.boxes import nesting, overlap, placed, share_inside
from fewshot_mobile.runtime.finding.candidates import Candidate, HeatMap, candidates_in, places_to_look
from fewshot_mobile.runtime.finding.finder import Hit, distinct
from fewshot_mobile.runtime.finding.motion import CameraMotion
from tests.finding.painted import PAINTS, Square, scene, wall


def test_sums_on_boxes():
    small = np.float32([0, 0, 10, 10])
    large = np.float32([5, 0, 25, 10])
    assert overlap(small, large) == pytest.approx(0.2)
    assert nesting(large, small) == pytest.approx(0.5)
    assert share_inside(large, small) == pytest.approx(0.25)
    assert placed(np.float32([0.5, 0, 1, 0.5]), large).tolist() == [15, 0, 25, 5]
    assert overlap(small, small + 20) == overlap(np.zeros(4), np.zeros(4)) == 0


@given(st.lists(st.integers(1, 8), min_size=1, max_size=12), st.data())
def test_blocks_hold_each_asked_object_once_in_order_as_the_mean_of_its_views(counts, data):
    rows = data.draw(st.lists(st.sampled_from(range(len(counts))), unique=True))
    owners = np.repeat(np.arange(1, len(counts) + 1), counts)
    state = {"views": np.float32(owners[:, None]), "counts": np.float32(counts)}
    means = []
    for block in blocks_of(state, rows, {"views": (8, 1), "shares": (3, 8)}):
        own = block.tensors["shares"] @ block.tensors["views"]
        assert not own[block.objects :].any()
        means += own[: block.objects, 0].tolist()
    assert means == pytest.approx([row + 1 for row in rows])


@pytest.mark.parametrize("size", [(400, 300), (300, 400), (500, 500), (1920, 1080), (5000, 100), (1, 1)])
def test_the_first_tile_is_the_whole_photo_and_the_others_cover_it(size):
    whole, *parts = cutting.tiles_of(Image.new("RGB", size), 64)
    assert whole.region.tolist() == [0, 0, *size]
    covered = np.zeros(size[::-1], bool)
    for part in parts:
        assert part.pixels().shape == (64, 64, 3)
        left, top, right, bottom = part.region.round().astype(int)
        covered[top:bottom, left:right] = True
    assert covered.all()
    assert len(parts) <= cutting.TILES_ACROSS * cutting.MOST_TILES_ALONG


def test_a_crop_past_the_edge_is_padded_and_keeps_its_place():
    crop = cutting.crop(scene(Square("red", 0, 0)), np.float32([-50, -50, 50, 50]), 20)
    assert (crop[10:, 10:] == PAINTS["red"]).all()
    assert (crop[:10] == cutting.PADDING).all()
    assert (crop[:, :10] == cutting.PADDING).all()


def test_the_cameras_shift_is_measured_and_carried_over_a_bad_frame():
    room = wall((800, 600))

    def view(left, top):
        return room.crop((left, top, left + 400, top + 300))

    motion = CameraMotion(view(100, 100))
    assert motion.shift_to(view(150, 75)) == pytest.approx([-50, 25, -50, 25], abs=4)
    assert not motion.shift_to(Image.new("RGB", (400, 300))).any()
    assert motion.shift_to(view(200, 75)) == pytest.approx([-50, 0, -50, 0], abs=4)
    assert not motion.shift_to(wall(seed=1)).any()


def apart(number):
    return np.float32([20 * number, 0, 20 * number + 10, 10])


@pytest.mark.parametrize(
    ("looks_a_call", "strong", "looks"),
    [(4, 0, 8), (4, 8, 8), (4, 9, 12), (4, 13, 16), (4, 60, 48), (1, 0, 2), (1, 3, 3), (1, 60, 48)],
)
def test_only_a_strong_candidate_is_worth_another_call(looks_a_call, strong, looks):
    candidates = [Candidate(0, 2.0 if number < strong else -2.0, apart(number), False) for number in range(60)]
    assert len(places_to_look(candidates, looks_a_call)) == looks


@pytest.mark.parametrize(("heat", "count"), [(-2.0, 5 + 16), (2.0, 50)])
def test_weak_runners_up_are_limited_and_strong_ones_are_not(heat, count):
    boxes = np.float32([[apart(number) for number in range(10)]] * 5)
    candidates = candidates_in(HeatMap(np.full((5, 10), heat, np.float32), boxes))
    assert len(candidates) == count
    assert [each.row for each in candidates if each.is_best] == [0, 1, 2, 3, 4]


def test_the_two_ends_of_a_long_thing_are_one_hit_and_its_neighbours_are_others():
    handles = Hit(0, 5.0, np.float32([0, 0, 145, 175]))
    blades = Hit(0, 3.0, np.float32([50, 85, 168, 218]))
    copy_beside = Hit(0, 2.0, np.float32([125, 0, 270, 175]))
    other_object = Hit(1, 1.0, blades.box)
    assert [hit.odds for hit in distinct([other_object, blades, copy_beside, handles])] == [5, 2, 1]
