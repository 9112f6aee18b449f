"""Generated pictures that reach the branches of a host's loop: scenes of several toys, and dim light."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewshot_mobile.data.toys import clutter, render
from fewshot_mobile.runtime.photos.images import Pixels

LAMPLIGHT = (0.45, 0.36, 0.22)
"""What is left of red, green and blue."""
_ELEVATION = 20


class Placed(NamedTuple):
    toy: int
    azimuth: int
    left: int
    top: int
    side: int


def scene_of(toys: Sequence[Placed], size: tuple[int, int], seed: int = 0) -> Pixels:
    scene = clutter(np.random.default_rng(seed), max(size)).crop((0, 0, *size))
    for each in toys:
        sprite = render(each.toy, each.azimuth, _ELEVATION, each.side)
        scene.paste(sprite, (each.left, each.top), sprite)
    return np.asarray(scene)


def dimmed(picture: Pixels, light: Sequence[float] = LAMPLIGHT) -> Pixels:
    return np.asarray(picture * np.array(light), np.uint8)
