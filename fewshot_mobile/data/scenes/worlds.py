"""A world: a few things, the photos that teach them, and the scenes in which they are sought."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image, ImageDraw

from fewshot_mobile.data.scenes.backdrops import Backdrops
from fewshot_mobile.data.scenes.camera import photographed
from fewshot_mobile.data.scenes.canvas import STRANGER, Canvas, Picture, posed
from fewshot_mobile.data.scenes.things import Opener, Supply, draw_things, finger
from fewshot_mobile.runtime.finding.cutting import PADDING

REVISION = 4
"""Raise it whenever a seed would give another world, since worlds are cached."""
THINGS = 8
STRANGERS = 6
SHOTS = (1, 1, 1, 1, 2, 3, 5)
CLOSE_UPS = 3
TILES = 7
CROPS_OF_A_THING = 5
CROPS_OF_STRANGERS = 10
CROPS_OF_NOTHING = 6
CAREFUL = 0.2
IN_PASSING = 1.0


@dataclass(frozen=True)
class World:
    close_ups: Sequence[Picture]
    """Whole teaching photos, from which the finder learns where a photo's subject is."""
    lessons: Sequence[Picture]
    """A crop round the subject of each teaching photo, at half the side."""
    tiles: Sequence[Picture]
    """Parts of scenes."""
    crops: Sequence[Picture]
    """Closer looks at candidates in scenes, at half the side."""


def make_world(supplies: Sequence[Supply], backdrops: Sequence[Opener], side: int, rng: random.Random) -> World:
    studio = _Studio(supplies, backdrops, side, rng)
    strangers = [THINGS + rng.randrange(STRANGERS) for _ in range(CROPS_OF_STRANGERS)]
    cropped = [*[*range(THINGS)] * CROPS_OF_A_THING, *strangers, *[None] * CROPS_OF_NOTHING]
    rng.shuffle(cropped)
    return World(
        close_ups=[studio.close_up() for _ in range(CLOSE_UPS)],
        lessons=[studio.lesson(thing, view) for thing, views in enumerate(studio.taught_views) for view in views],
        tiles=[studio.tile() for _ in range(TILES)],
        crops=[studio.crop(thing) for thing in cropped],
    )


class _Studio:
    """Things go by their number. The first `THINGS` are taught, and the rest are strangers with the same edges."""

    def __init__(self, supplies: Sequence[Supply], backdrops: Sequence[Opener], side: int, rng: random.Random) -> None:
        self._side = side
        self._rng = rng
        self._backdrops = Backdrops(backdrops, side, rng)
        self._things = draw_things(THINGS + STRANGERS, supplies, backdrops, rng)
        self.taught_views = [
            [rng.randrange(len(thing.views)) for _ in range(rng.choice(SHOTS))] for thing in self._things[:THINGS]
        ]

    def close_up(self) -> Picture:
        rng, side = self._rng, self._side
        size = rng.choice([(side, side), (side * 4 // 3, side), (side, side * 4 // 3), (side, side * 16 // 9)])
        canvas = Canvas(self._backdrops.draw(size, busy=0.4), rng)
        thing = max(rng.sample(range(THINGS), 3), key=lambda number: self._things[number].has_outline)
        share = rng.uniform(0.22, 1.2)
        for _ in range(rng.choice([0, 0, 1, 2, 4])):
            self._paste_neighbour(canvas, thing, 0.7 * share * side, rng.uniform(0.3 + 0.25 * share, 0.7))
        subject = self._paste(canvas, thing, share * side, self._near_middle(0.03 + 0.1 * max(1 - share, 0)))
        self._perhaps_hold(canvas, 0.6 * share * side, 0.45 * share)
        return canvas.picture(photographed(canvas.image.resize((side, side)), CAREFUL, rng), subject)

    def lesson(self, thing: int, view: int) -> Picture:
        rng, side = self._rng, self._side // 2
        canvas = Canvas(self._backdrops.draw((side, side), busy=0.3), rng)
        for _ in range(rng.choice([0, 0, 0, 1, 3])):
            self._paste_neighbour(canvas, thing, 0.8 * side, rng.uniform(0.55, 0.8))
        extent = 0.87 * side * math.exp(rng.gauss(0, 0.17))
        subject = self._paste(canvas, thing, extent, self._near_middle(0.05), view)
        if rng.random() < 0.08:
            self._paste_neighbour(canvas, thing, 0.6 * side, 0.45)
        self._perhaps_hold(canvas, 0.55 * side, 0.4)
        image = photographed(self._perhaps_enlarged(canvas.image, 0.2), CAREFUL, rng)
        return canvas.picture(self._perhaps_padded(image, 0.25), subject)

    def tile(self) -> Picture:
        rng, side = self._rng, self._side
        canvas = Canvas(self._backdrops.draw((side, side), busy=0.6), rng)
        usual_share = math.exp(rng.uniform(math.log(0.19), math.log(0.75)))
        for _ in range(min(round(rng.uniform(1.2, 4) / usual_share), 12)):
            thing = rng.randrange(THINGS) if rng.random() < 0.65 else THINGS + rng.randrange(STRANGERS)
            share = min(usual_share * math.exp(rng.gauss(0, 0.3)), 1.2)
            self._paste(canvas, thing, share * side, (rng.uniform(0.03, 0.97), rng.uniform(0.03, 0.97)))
        return canvas.picture(photographed(canvas.image, IN_PASSING, rng))

    def crop(self, thing: int | None) -> Picture:
        """Round a thing, or round nothing in particular."""
        rng, side = self._rng, self._side // 2
        canvas = Canvas(self._backdrops.draw((side, side), busy=1 if thing is None else 0.55), rng)
        subject = None
        if thing is not None:
            for _ in range(rng.choice([0, 1, 2, 3])):
                self._paste_neighbour(canvas, thing, side, rng.uniform(0.3, 0.75))
            if rng.random() < 0.15:  # The scan boxed only a part of it, or it overfills the photo.
                subject = self._paste(canvas, thing, side * rng.uniform(1.2, 2.3), self._near_middle(0.2))
            else:
                extent = 0.87 * side * math.exp(rng.gauss(0, 0.22))
                subject = self._paste(canvas, thing, extent, self._near_middle(0.07))
            for _ in range(rng.choice([0, 0, 0, 0, 1, 1, 2, 3])):
                self._paste_neighbour(canvas, thing, 0.85 * side, rng.uniform(0.3, 0.6))
            self._perhaps_hold(canvas, 0.6 * side, 0.35)
        image = photographed(self._perhaps_enlarged(canvas.image, 0.35), IN_PASSING, rng)
        return canvas.picture(self._perhaps_padded(image, 0.1), subject)

    def _paste(
        self, canvas: Canvas, number: int, extent: float, centre: tuple[float, float], view: int | None = None
    ) -> int:
        rng = self._rng
        thing = self._things[number]
        is_taught = number < THINGS
        if view is None:
            from_a_taught_side = is_taught and rng.random() < 0.4
            view = rng.choice(self.taught_views[number] if from_a_taught_side else range(len(thing.views)))
        if not thing.has_outline:  # Only its middle counts as the thing.
            extent *= 1.35
        turn = rng.uniform(0, 2 * math.pi) if rng.random() < 0.6 else rng.gauss(0, 0.15)
        pose = posed(thing.views[view], extent, turn, rng)
        return canvas.paste(pose, centre, number if is_taught else STRANGER, thing.has_outline)

    def _paste_neighbour(self, canvas: Canvas, subject: int, extent: float, distance: float) -> None:
        rng = self._rng
        others = [number for number, thing in enumerate(self._things) if number != subject and thing.has_outline]
        if others:
            centre = _off_middle(distance, rng.uniform(0, 2 * math.pi))
            self._paste(canvas, rng.choice(others), extent * rng.uniform(0.5, 1.2), centre)

    def _perhaps_hold(self, canvas: Canvas, extent: float, distance: float) -> None:
        rng = self._rng
        if rng.random() < 0.12:
            view, direction = finger(rng), rng.uniform(0, 2 * math.pi)
            for place in range(rng.randint(1, 4)):
                pose = posed(view, extent, direction + math.pi / 2, rng)
                canvas.paste(pose, _off_middle(distance, direction + 0.35 * place), STRANGER, has_outline=True)

    def _near_middle(self, spread: float) -> tuple[float, float]:
        return self._rng.gauss(0.5, spread), self._rng.gauss(0.5, spread)

    def _perhaps_enlarged(self, image: Image.Image, chance: float) -> Image.Image:
        """As the crop round a small thing is."""
        if self._rng.random() >= chance:
            return image
        small = self._rng.randint(image.width // 3, image.width)
        return image.resize((small, small)).resize(image.size)

    def _perhaps_padded(self, image: Image.Image, chance: float) -> Image.Image:
        """As a crop that runs past the edge of its photo is."""
        rng, side = self._rng, float(image.width)
        if rng.random() < chance:
            near, far = side * rng.uniform(0, 0.2), side * rng.uniform(0.8, 1)
            beside = [(0.0, 0.0, near, side), (far, 0.0, side, side)]
            above_and_below = [(0.0, 0.0, side, near), (0.0, far, side, side)]
            for band in rng.sample(rng.choice([beside, above_and_below]), rng.choice([1, 2])):
                ImageDraw.Draw(image).rectangle(band, PADDING)
        return image


def _off_middle(distance: float, direction: float) -> tuple[float, float]:
    return 0.5 + distance * math.cos(direction), 0.5 + distance * math.sin(direction)
