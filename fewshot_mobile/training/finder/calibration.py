"""Sets a finder's bias, so that at the default strictness it announces a chosen share of absent things.

It runs the whole search as users do, on real photos: a rule that is set on composed scenes alone is too bold or too
shy for real ones.
"""

import logging
import math
import random
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageOps

from fewshot_mobile.data.imageset import Photo
from fewshot_mobile.data.scene_sets import evenly_spaced
from fewshot_mobile.data.scenes.worlds import make_world
from fewshot_mobile.models.finder.model import FinderModel
from fewshot_mobile.models.in_memory import InMemoryBundle
from fewshot_mobile.runtime.finding.finder import FRAME_SIDE, Finder
from fewshot_mobile.runtime.learning.learner import Learner
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet
from fewshot_mobile.runtime.photos.copies import SHORT_SIDE
from fewshot_mobile.runtime.photos.images import Pixels
from fewshot_mobile.training.scene_supplies import HeldOutSet, SceneData

log = logging.getLogger(__name__)

OBJECTS = 10
PROFILES_A_SET = 2
SHOTS = (5, 1, 5, 3)  # of a profile's objects, in turn
ROOMS = 8
BUSY_FRAMES = 4  # from each other set
COMPOSED_FRAMES = 3
_COLLAGE_PART = (400, 300)


def calibrate(
    model: FinderModel, data: SceneData, rooms: Sequence[Photo], false_alarms: float, share: float = 1.0
) -> None:
    """With no validation sets, the rule stays as it was. A short run searches only a `share` of the frames."""
    if not data.held_out:
        return
    bias = model.finder.settings()["bias"]
    odds = list(absent_odds(model, data, rooms, share))
    model.finder.change_setting("bias", bias - float(np.quantile(odds, 1 - false_alarms)))
    log.info("Set the finder's match on %d pairs of a photo and an absent thing.", len(odds))


def absent_odds(model: FinderModel, data: SceneData, rooms: Sequence[Photo], share: float = 1.0) -> Iterator[float]:
    """Of the best candidate for each taught thing, in each frame that cannot hold it."""
    bundle = InMemoryBundle(model)
    rng = random.Random(0)
    everywhere = [photo.open(FRAME_SIDE) for photo in evenly_spaced(rooms, ROOMS)]
    everywhere += [_composed_frame(data, model.config.size, rng) for _ in range(COMPOSED_FRAMES)]
    busy = [_busy_frames(held_out, rng) for held_out in data.held_out]
    for held_out, own in zip(data.held_out, busy, strict=True):
        frames = everywhere + [frame for others in busy if others is not own for frame in others]
        for teaching_set in _profiles(held_out):
            state = Learner(bundle).finder_state(teaching_set)
            finder = Finder(bundle.manifest, bundle.run, state, range(len(teaching_set.names)))
            for frame in evenly_spaced(frames, math.ceil(share * len(frames))):
                yield from {hit.label: hit.odds for hit in reversed(finder.find(frame))}.values()


def _profiles(held_out: HeldOutSet) -> Iterator[TeachingSet]:
    things = evenly_spaced(held_out.things, OBJECTS * PROFILES_A_SET)
    for start in range(0, len(things), OBJECTS):
        taught = [
            (np.asarray(photo.open(SHORT_SIDE)), label)
            for label, photos in enumerate(things[start : start + OBJECTS])
            for photo in evenly_spaced(photos, SHOTS[label % len(SHOTS)])
        ]
        yield TeachingSet.of_pixels([pixels for pixels, _ in taught], [label for _, label in taught])


def _busy_frames(held_out: HeldOutSet, rng: random.Random) -> list[Image.Image]:
    """A scene set's own scenes, or else four photos of the set's things to a frame."""
    if held_out.scenes:
        return [photo.open(FRAME_SIDE) for photo in evenly_spaced(held_out.scenes, BUSY_FRAMES)]

    def part() -> Image.Image:
        return ImageOps.fit(rng.choice(rng.choice(held_out.things)).open(max(_COLLAGE_PART)), _COLLAGE_PART)

    return [_joined([np.asarray(part()) for _ in range(4)], across=2) for _ in range(BUSY_FRAMES)]


def _composed_frame(data: SceneData, side: int, rng: random.Random) -> Image.Image:
    """Heaps of training things, which are strangers to every validation thing."""
    world = make_world(data.train.things, data.train.backdrops, side, rng)
    return _joined([tile.pixels for tile in world.tiles[:6]], across=3)


def _joined(parts: Sequence[Pixels], across: int) -> Image.Image:
    rows = [np.hstack(parts[start : start + across]) for start in range(0, len(parts), across)]
    return Image.fromarray(np.vstack(rows))
