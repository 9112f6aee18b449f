"""Turns a careful photo into one taken in passing: askew, too far or too near, half covered, shaken or badly lit."""

import math
import random
from collections.abc import Sequence

from PIL import Image, ImageOps

from fewshot_mobile.data.scenes.backdrops import Backdrops
from fewshot_mobile.data.scenes.camera import by_weak_lamp, grainy, photographed, shaken
from fewshot_mobile.data.scenes.canvas import posed
from fewshot_mobile.data.scenes.things import Opener, finger, patch_of

_SIDE = 256
_TWO_FAULTS = 0.25


def in_passing(photo: Image.Image, backdrops: Sequence[Opener], rng: random.Random) -> Image.Image:
    """With one fault, or two."""
    scale = _SIDE / min(photo.size)
    image = photo.resize((round(scale * photo.width), round(scale * photo.height)))
    behind = Backdrops(backdrops or [lambda: photo], _SIDE, rng)
    faults = {
        "on its side": lambda: image.rotate(90 * rng.randint(1, 3), expand=True),
        "askew": lambda: _on(behind.draw(image.size, busy=0.5), image, 1.2, rng.uniform(0, 2 * math.pi), rng),
        "far": lambda: _on(behind.draw(_doubled(image.size), busy=0.8), image, rng.uniform(0.33, 0.7), 0, rng),
        "near": lambda: _part(image, rng),
        "held": lambda: _held(image, rng),
        "shaken": lambda: shaken(image, rng.uniform(0.015, 0.06) * max(image.size), rng),
        "lamplit": lambda: grainy(by_weak_lamp(image, rng), rng),
        "careless": lambda: photographed(image, 1, rng),
    }
    for name in sorted(rng.sample(list(faults), 1 + (rng.random() < _TWO_FAULTS)), key=list(faults).index):
        image = faults[name]()
    return image


def side_by_side(left: Image.Image, right: Image.Image) -> Image.Image:
    """Each fills half of the picture."""
    joined = Image.new("RGB", (2 * _SIDE, _SIDE))
    for place, half in enumerate((left, right)):
        joined.paste(ImageOps.fit(half, (_SIDE, _SIDE)), (place * _SIDE, 0))
    return joined


def _doubled(size: tuple[int, int]) -> tuple[int, int]:
    return 2 * size[0], 2 * size[1]


def _on(backdrop: Image.Image, image: Image.Image, share: float, turn: float, rng: random.Random) -> Image.Image:
    view = posed(image.convert("RGBA"), share * max(backdrop.size), turn, rng)
    spare = [whole - part for whole, part in zip(backdrop.size, view.size, strict=True)]
    left, top = (round(each * (rng.random() if each > 0 else 0.5)) for each in spare)
    backdrop.paste(view, (left, top), view)
    return backdrop


def _part(image: Image.Image, rng: random.Random) -> Image.Image:
    """Near the middle, so that some of the thing stays in view."""
    return patch_of(ImageOps.crop(image, min(image.size) // 10), image.size, rng.uniform(0.55, 0.9), rng)


def _held(image: Image.Image, rng: random.Random) -> Image.Image:
    image = image.copy()
    view = finger(rng)
    direction = rng.uniform(0, 2 * math.pi)
    reach = rng.uniform(0.3, 0.48)
    for place in range(rng.randint(2, 4)):
        pose = posed(view, 0.55 * min(image.size), direction + math.pi / 2, rng)
        angle = direction + 0.4 * place
        left = image.width * (0.5 + reach * math.cos(angle)) - pose.width / 2
        top = image.height * (0.5 + reach * math.sin(angle)) - pose.height / 2
        image.paste(pose, (round(left), round(top)), pose)
    return image
