"""Composed scenes, and the truth that comes with them."""

import functools
import random
from typing import get_args

import numpy as np
import pytest
from PIL import Image

from fewshot_mobile.data.scenes import canvas, worlds
from fewshot_mobile.data.scenes.canvas import STRANGER, Canvas
from fewshot_mobile.data.scenes.things import Shape, Supply, draw_things
from fewshot_mobile.data.scenes.worlds import THINGS, make_world
from fewshot_mobile.data.toys import ToyPhoto, clutter, render

SIDE = 64
BACKDROPS = [functools.partial(clutter, np.random.default_rng(0), 96)().copy]
RED, BLUE = (255, 0, 0), (0, 0, 255)


@functools.cache
def photo(shape, toy, view):
    if shape in ("printed", "in-place"):
        return ToyPhoto(toy, view).open()
    cut_out = render(toy, 40 * view, 20, 48)
    return cut_out if shape == "cut-out" else Image.alpha_composite(Image.new("RGBA", (48, 48), "white"), cut_out)


def supply(shape, classes=16):
    openers = [[functools.partial(photo, shape, toy, view) for view in range(2)] for toy in range(classes)]
    return Supply("toys", shape, 1, openers)


def world_of(shape, seed=0, classes=16):
    return make_world([supply(shape, classes)], BACKDROPS, SIDE, random.Random(seed))


def pictures(world):
    return [*world.close_ups, *world.lessons, *world.tiles, *world.crops]


def contents(world):
    return [(each.pixels.tobytes(), each.owners.tobytes(), each.pasted, each.subject) for each in pictures(world)]


@pytest.fixture(scope="module", params=get_args(Shape))
def shape(request):
    return request.param


@pytest.fixture(scope="module")
def world(shape):
    return world_of(shape)


def test_a_seed_always_gives_the_same_world_and_another_seed_another(shape, world):
    assert contents(world_of(shape)) == contents(world)
    assert not set(contents(world_of(shape, seed=1))) & set(contents(world))


def test_every_thing_is_taught_and_looked_at_closely(shape, world):
    for group, side in [(world.close_ups, SIDE), (world.tiles, SIDE), (world.lessons, 32), (world.crops, 32)]:
        assert {(each.pixels.shape, each.owners.shape) for each in group} == {((side, side, 3), (side, side))}
    lessons = [each.pasted[each.subject] for each in world.lessons]
    assert {each.thing for each in lessons} == set(range(THINGS))
    assert {each.has_outline for each in lessons} == {shape != "in-place"}
    subjects = {None if each.subject is None else each.pasted[each.subject].thing for each in world.crops}
    assert subjects == {*range(THINGS), STRANGER, None}


def test_a_box_holds_all_that_its_thing_owns_and_is_tight_unless_it_runs_over_the_edge(world):
    tight = 0
    for picture in pictures(world):
        side = len(picture.owners)
        assert picture.owners.max() <= len(picture.pasted)
        for owner, pasted in enumerate(picture.pasted, 1):
            if owned := Image.fromarray(picture.owners == owner).getbbox():
                box = side * np.array(pasted.box)
                assert (box[:2] < np.add(owned[:2], 1)).all() and (box[2:] > np.subtract(owned[2:], 1)).all()
                is_squashed = any(picture is each for each in world.close_ups)
                if box.min() >= 0 and box.max() <= side and not is_squashed:
                    assert box == pytest.approx(owned)
                    tight += 1
    assert tight >= 10


def test_a_turned_picture_keeps_its_truth():
    board = Canvas(Image.new("RGB", (SIDE, SIDE), BLUE), random.Random(0))
    board.paste(Image.new("RGBA", (20, 8), RED), (0.25, 0.125), 0, has_outline=True)
    turned = board.picture(board.image, 0).turned()
    assert Image.fromarray(turned.owners).getbbox() == (4, 38, 12, 58)
    assert SIDE * np.array(turned.pasted[0].box) == pytest.approx((4, 38, 12, 58))
    assert turned.pixels[48, 8].argmax() == 0


def test_an_owner_is_the_thing_that_the_pixel_shows(monkeypatch):
    monkeypatch.setattr(canvas, "shaded", lambda view, rng: view)
    scene = Canvas(Image.new("RGB", (SIDE, SIDE), "grey"), random.Random(0))
    scene.paste(Image.new("RGBA", (32, 16), RED), (0.5, 0.25), thing=3, has_outline=True)
    scene.paste(Image.new("RGBA", (32, 32), BLUE), (0.875, 0.25), thing=STRANGER, has_outline=True)
    picture = scene.picture(scene.image)
    red, green, blue = picture.pixels.transpose(2, 0, 1)
    assert np.array_equal(picture.owners, (red > green) + 2 * (blue > green))
    hidden_in_part, over_the_edge = picture.pasted
    assert (hidden_in_part.thing, hidden_in_part.box) == (3, (0.25, 0.125, 0.625, 0.375))
    assert (over_the_edge.thing, over_the_edge.box) == (STRANGER, (0.625, 0, 1.125, 0.5))


def test_in_a_whole_world_the_owners_lie_where_the_things_were_painted(monkeypatch):
    """Things are saturated and backdrops grey, and no light or camera alters either."""
    monkeypatch.setattr(
        canvas, "shaded", lambda view, rng: Image.composite(Image.new("RGBA", view.size, RED), view, view)
    )
    monkeypatch.setattr(worlds, "photographed", lambda image, harshness, rng: image)
    monkeypatch.setattr(worlds.Backdrops, "draw", lambda self, size, busy: Image.new("RGB", size, "grey"))
    for tile in world_of("printed").tiles:
        is_red = tile.pixels[..., 0] > 1.5 * tile.pixels[..., 1]
        assert (is_red == (tile.owners > 0)).mean() > 0.95
        assert tile.owners.any()


def test_one_class_is_enough_for_a_world(shape):
    assert len(world_of(shape, classes=1).lessons) >= THINGS


def test_drawing_ends_though_a_supply_lists_one_class_many_times(shape):
    repeated = Supply("toys", shape, 1, supply(shape, classes=1).classes * 20)
    assert len(draw_things(14, [repeated], BACKDROPS, random.Random(0))) == 14
