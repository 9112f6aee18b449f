"""Following things through frames, on graphs that find by colour."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from fewshot_mobile import Follower, FsmError
from fewshot_mobile.runtime.finding.tracker import CALLS_A_FRAME
from tests.finding.painted import SIZE, Graphs, Square, assert_found, scene, search
from tests.runtime.pictures import write_video

RED = Square("red", 30, 40)
BLUE = Square("blue", 300, 200)
FRAMES_TO_NOTICE = 8  # for the scan to come round, and for two looks


def follower(**options):
    return Follower(search(**options))


def last_of(following, frames):
    return [following.see(frame) for frame in frames][-1]


def test_the_first_frame_and_one_of_a_new_size_are_answered_as_photos():
    following = follower()
    for frame in (scene(RED, BLUE), scene(Square("green", 100, 300), size=(300, 400))):
        assert following.see(frame) == search().find(frame) != []


def test_later_frames_cost_a_fixed_few_calls_of_the_backbone():
    graphs = Graphs()
    following = follower(graphs=graphs)
    following.see(scene(RED, BLUE))
    assert graphs.calls["trunk"] > 2 * CALLS_A_FRAME
    for _ in range(10):
        graphs.calls.clear()
        assert_found(following.see(scene(RED, BLUE)), RED, BLUE)
        assert graphs.calls["trunk"] <= CALLS_A_FRAME


def rested(following, graphs, frame):
    graphs.calls.clear()
    following.see(frame)
    return not graphs.calls


def test_a_steady_noisy_camera_rests_until_a_small_thing_enters():
    graphs = Graphs()
    following = follower(graphs=graphs)
    noise = np.random.default_rng(0).normal(0, 6, (60, *SIZE[::-1], 3))
    frames = [Image.fromarray((np.asarray(scene(RED)) + each).clip(0, 255).astype(np.uint8)) for each in noise]
    rests = [rested(following, graphs, frame) for frame in frames]
    assert rests == [False] * 18 + ([True] * 19 + [False]) * 2 + [True] * 2
    assert_found(following.see(frames[0]), RED)
    assert not rested(following, graphs, scene(RED, Square("green", 200, 200, side=8)))


def test_a_slow_drift_adds_up_to_a_change():
    graphs = Graphs()
    following = follower(graphs=graphs)
    last_of(following, [scene(RED)] * 19)
    brighter = [scene(RED).point(lambda level, step=step: level + 3 * step) for step in range(1, 7)]
    assert [rested(following, graphs, frame) for frame in brighter][::5] == [True, False]


def test_a_moving_thing_is_followed_beside_a_still_copy():
    following = follower()
    still = replace(BLUE, paint="red")
    for step in range(20):
        moving = replace(RED, x=RED.x + 8 * step, y=RED.y + 3 * step)
        assert_found(following.see(scene(moving, still)), moving, still)


def test_things_are_followed_when_the_camera_pans_by_more_than_their_width():
    square = Square("red", 330, 100, side=40)
    room = scene(square, size=(800, 300))
    following = follower()
    for left in range(0, 320, 60):
        assert_found(following.see(room.crop((left, 0, left + 400, 300))), replace(square, x=square.x - left))
    assert following.see(room.crop((380, 0, 780, 300))) == []


@pytest.mark.parametrize("place", [(10, 10), (340, 10), (180, 130), (10, 240), (340, 240)])
def test_a_thing_that_enters_anywhere_is_noticed(place):
    following = follower()
    assert following.see(scene()) == []
    new = Square("green", *place, side=40)
    assert_found(last_of(following, [scene(new)] * FRAMES_TO_NOTICE), new)


def test_one_frame_neither_drops_a_thing_nor_announces_one():
    following = follower()
    following.see(scene(RED))
    large = Square("blue", 130, 40, side=240)  # in every tile that the scan may take
    for odd in (Image.new("RGB", SIZE), scene(RED, large)):
        for frame in (odd, scene(RED), scene(RED), scene(RED)):
            assert_found(following.see(frame), RED)
    assert_found(last_of(following, [scene(RED, large)] * FRAMES_TO_NOTICE), RED, large)


def test_a_thing_that_is_taken_away_is_dropped_after_two_frames():
    following = follower()
    following.see(scene(RED, BLUE))
    assert_found(following.see(scene(BLUE)), RED, BLUE)
    assert_found(following.see(scene(BLUE)), BLUE)


def test_a_crowd_is_kept_and_still_lets_a_thing_enter():
    crowd = [Square(paint, x, y, 40) for paint, y in (("red", 20), ("blue", 110)) for x in range(10, 390, 80)]
    following = follower()
    assert_found(last_of(following, [scene(*crowd)] * 4), *crowd)
    new = Square("green", 170, 230)
    assert_found(last_of(following, [scene(*crowd, new)] * 2 * FRAMES_TO_NOTICE), *crowd, new)


def test_at_no_strictness_every_frame_has_every_object():
    following = follower(strictness=0)
    for frame in (scene(RED), scene(RED), scene(), scene(), scene(), scene(BLUE)):
        assert {each.name for each in following.see(frame)} == {"red", "green", "blue"}


def test_a_frame_that_cannot_be_read_leaves_the_stream_as_it_was():
    following = follower()
    following.see(scene(RED))
    with pytest.raises(FsmError, match="cannot read"):
        following.see(b"not a photo")
    assert_found(following.see(scene()), RED)


def test_a_video_gives_times_at_the_rate_and_does_not_touch_the_stream(tmp_path):
    video = write_video(tmp_path / "clip.mp4", [scene(RED)] * 10 + [scene()] * 10, rate=10)
    following = follower()
    following.see(scene(BLUE))
    answers = dict(following.watch(video, rate=5))
    assert list(answers) == pytest.approx([step / 5 for step in range(10)])
    assert_found(answers[0.8], RED)
    assert answers[1.2] == []
    assert len(list(following.watch(video, rate=1000))) == 20
    assert_found(following.see(scene(BLUE)), BLUE)


def test_a_video_that_is_stored_sideways_has_boxes_as_a_player_shows_them(tmp_path):
    stored = scene(RED).transpose(Image.Transpose.ROTATE_270)
    ((_, found),) = follower().watch(write_video(tmp_path / "clip.mp4", [stored] * 2, rotation=90))
    assert_found(found, RED)


@pytest.mark.parametrize("rate", [0, -1, float("inf"), float("nan")])
def test_a_senseless_rate_is_refused_at_once(rate):
    with pytest.raises(FsmError, match="rate is"):
        follower().watch("clip.mp4", rate)


def test_a_file_that_is_no_video_is_named(tmp_path):
    scene().save(tmp_path / "photo.png")
    for name, reason in (("photo.png", "it is not a MOV"), ("gone.mp4", "there is no such file")):
        with pytest.raises(FsmError, match=f"{name}: {reason}"):
            list(follower().watch(tmp_path / name))


SHAKES = [(12, 9), (20, 6), (8, 15), (16, 18), (0, 12), (12, 0), (24, 9)]


def hand_held(*squares, frames):
    """Each frame, with where the squares are in it."""
    room = scene(*squares, size=(SIZE[0] + 30, SIZE[1] + 30))
    for left, top in (SHAKES * frames)[:frames]:
        shown = [replace(each, x=each.x - left, y=each.y - top) for each in squares]
        yield room.crop((left, top, left + SIZE[0], top + SIZE[1])), shown


def test_a_shaking_hand_looks_at_one_frame_in_five_and_boxes_keep_up():
    graphs = Graphs()
    following = follower(graphs=graphs)
    rests = []
    for frame, shown in hand_held(RED, BLUE, frames=15):
        graphs.calls.clear()
        assert_found(following.see(frame), *shown)
        rests.append(not graphs.calls)
    assert rests == [False] * 5 + ([True] * 4 + [False]) * 2


@pytest.mark.parametrize("degrees", [-4, 4])
def test_a_hand_that_rolls_rests_too(degrees):
    graphs = Graphs()
    following = follower(graphs=graphs)
    *upright, last = (frame for frame, _ in hand_held(RED, BLUE, frames=6))
    last_of(following, upright)
    assert rested(following, graphs, last.rotate(degrees, Image.Resampling.BILINEAR, fillcolor=(130, 130, 130)))


@pytest.mark.parametrize("later", [(RED,), (RED, BLUE, Square("green", 180, 130, side=30))])
@pytest.mark.parametrize("frames", range(6, 11))
def test_a_shaking_hand_wakes_at_once_when_a_thing_comes_or_goes(frames, later):
    graphs = Graphs()
    following = follower(graphs=graphs)
    last_of(following, [frame for frame, _ in hand_held(RED, BLUE, frames=frames)])
    (first, _), *rest, (last, shown) = hand_held(*later, frames=2 if len(later) == 1 else FRAMES_TO_NOTICE)
    assert not rested(following, graphs, first)
    assert_found(last_of(following, [*(frame for frame, _ in rest), last]), *shown)


def test_once_all_that_is_sought_is_in_view_three_frames_take_five_calls_and_still_find_a_copy():
    graphs = Graphs()
    following = follower(graphs=graphs, sought=["red"])
    path = [replace(RED, x=RED.x + 14 * step) for step in range(7)]
    following.see(scene(path[0], BLUE))
    graphs.calls.clear()
    for square in path[1:]:
        assert_found(following.see(scene(square, BLUE)), square)
    assert graphs.calls["trunk"] == 10
    copy = Square("red", 340, 240, side=40)
    assert_found(last_of(following, [scene(path[-1], BLUE, copy)] * 3 * FRAMES_TO_NOTICE), path[-1], copy)
