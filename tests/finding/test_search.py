"""The host's loop over one photo, on graphs that find by colour."""

import numpy as np
import pytest

from fewshot_mobile import FsmError
from fewshot_mobile.runtime.finding.graphs import LOCATE, VERIFY
from tests.finding.painted import SIZE, Graphs, Square, assert_found, scene, search
from tests.runtime.pictures import encoded, turned, write_video

RED = Square("red", 30, 40)
GREEN = Square("green", 300, 200, side=70)
BLUE = Square("blue", 175, 125)  # where the tiles meet


def test_each_object_and_each_copy_gets_one_box():
    copies = [Square("red", 300, 30), Square("red", 40, 220, side=30)]
    assert_found(search().find(scene(RED, GREEN, BLUE, *copies)), RED, GREEN, BLUE, *copies)


def test_at_four_turns_each_place_has_a_call_of_its_own_and_the_same_box():
    shared, alone = Graphs(), Graphs()
    photo = scene(RED, GREEN, BLUE)
    found = search(["red", "green"], graphs=alone, turns=4).find(photo)
    assert found == search(["red", "green"], graphs=shared).find(photo)
    assert_found(found, RED, GREEN)
    assert (shared.calls[VERIFY], alone.calls[VERIFY]) == (1, 2)


def test_at_four_turns_a_match_comes_of_the_mean_odds():
    class Lopsided(Graphs):
        def run(self, graph, tensors):
            outputs = super().run(graph, tensors)
            if graph == VERIFY:
                outputs["odds"] += np.float32([[-12], [4], [4], [4]])
            return outputs

    assert search(graphs=Lopsided()).find(scene(RED)) == []
    assert search(graphs=Lopsided(), turns=4).find(scene(RED)) == search().find(scene(RED))


def test_a_thing_that_fills_the_frame_is_found_once_and_whole():
    large = Square("green", 70, 20, side=260)
    assert_found(search().find(scene(large)), large)


def test_strangers_and_empty_scenes_give_nothing():
    assert search().find(scene()) == []
    assert search().find(scene(Square("yellow", 30, 40))) == []


def test_a_match_depends_neither_on_what_else_is_there_nor_on_what_else_is_taught():
    (alone,) = search(["red"]).find(scene(RED))
    among = search(["green", "blue", "yellow", "cyan", "red"]).find(scene(RED, GREEN, BLUE))
    assert [each for each in among if each.name == "red"] == [alone]


def test_only_the_sought_are_listed():
    assert_found(search(sought=["blue", "red"]).find(scene(RED, GREEN, BLUE)), RED, BLUE)


def test_look_alikes_compete_for_one_place_even_when_only_one_is_sought():
    crimson = Square("crimson", 300, 200)
    assert [each.name for each in search(["red"]).find(scene(crimson))] == ["red"]
    assert_found(search(["red", "crimson"]).find(scene(RED, crimson)), RED, crimson)
    assert_found(search(["red", "crimson"], sought=["red"]).find(scene(RED, crimson)), RED)
    assert_found(search(["red"], none=["crimson"]).find(scene(RED, crimson)), RED)


def test_the_best_comes_first_and_strictness_only_cuts_the_list():
    photo = scene(Square("crimson", 300, 30), RED)
    everything = search(strictness=0).find(photo)
    matches = [each.match for each in everything]
    assert matches == sorted(matches, reverse=True)
    assert matches[0] > matches[1] > 0.5
    assert search().find(photo) == everything[:2]
    assert search(strictness=matches[0]).find(photo) == everything[:1]


@pytest.mark.parametrize("size", [SIZE, (1, 1), (3, 500), (4000, 20)])
def test_at_no_strictness_each_object_has_a_box_inside_the_photo(size):
    found = search(strictness=0).find(scene().resize(size))
    assert {each.name for each in found} == {"red", "green", "blue"}
    for each in found:
        x, y, width, height = each.box
        assert 0 <= each.match < 0.5
        assert 0 <= x < x + width <= size[0]
        assert 0 <= y < y + height <= size[1]


@pytest.mark.parametrize("size", [(1600, 300), (300, 1600)])
def test_a_panorama_is_searched_to_its_ends(size):
    first = Square("red", 5, 5)
    last = Square("blue", size[0] - 55, size[1] - 55)
    assert_found(search().find(scene(first, last, size=size)), first, last)


def test_boxes_are_in_pixels_of_a_large_photo_that_is_read_at_reduced_size():
    square = Square("red", 2400, 1500, side=500)
    assert_found(search().find(encoded(scene(square, size=(4000, 3000)), "JPEG")), square)


@pytest.mark.parametrize("orientation", [2, 3, 6, 8])
def test_boxes_are_those_of_the_upright_photo(orientation):
    upright = scene(RED, GREEN)
    found = search().find(turned(upright, orientation, "PNG"))
    assert_found(found, RED, GREEN)
    assert found == search().find(upright)


def test_more_objects_cost_no_more_calls_of_the_backbone():
    few = Graphs()
    many = Graphs()
    search(["red"], graphs=few).find(scene(RED))
    search(["red", "green", "blue", "yellow", "cyan"], graphs=many).find(scene(RED))
    assert many.calls["trunk"] == few.calls["trunk"]
    assert many.calls[LOCATE] == 3 * few.calls[LOCATE]


@pytest.mark.parametrize(("spoilt", "output"), [(LOCATE, "heat"), (LOCATE, "boxes"), (VERIFY, "odds")])
def test_a_graph_that_overflows_is_an_error_and_not_an_empty_answer(spoilt, output):
    class Overflowing(Graphs):
        def run(self, graph, tensors):
            outputs = super().run(graph, tensors)
            return outputs | {output: np.nan * outputs[output]} if graph == spoilt else outputs

    assert search().find(scene(RED))
    with pytest.raises(FsmError, match="not finite"):
        search(graphs=Overflowing()).find(scene(RED))


def test_a_video_is_referred_to_the_follower(tmp_path):
    with pytest.raises(FsmError, match=r"is a video; use `recognizer\.follow\(\)\.watch"):
        search().find(write_video(tmp_path / "clip.mp4", [scene(RED)] * 2))
