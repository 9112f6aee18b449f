"""Four ways to spoil a photo. They only score: training has its own, in `data/scenes/in_passing.py`."""

import math
import random
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from scipy.ndimage import convolve

from fewshot_mobile.data.imageset import Photo

CONDITIONS = ("turned", "far", "shaken", "dim")
SHAKE = 0.04  # of the long side
LAMP = (0.5, 0.42, 0.3)
GRAIN = 4.0


def altered(photo: Image.Image, condition: str, rooms: Sequence[Photo], rng: random.Random) -> Image.Image:
    if condition == "turned":
        return Image.fromarray(np.rot90(np.asarray(photo), rng.randint(1, 3)))
    if condition == "far":
        size = 2 * photo.width, 2 * photo.height
        frame = ImageOps.fit(rng.choice(rooms).open(max(size)), size)
        frame.paste(photo, (rng.randint(0, photo.width), rng.randint(0, photo.height)))
        return frame
    pixels = np.asarray(photo, np.float64)
    if condition == "shaken":
        pixels = convolve(pixels, _streak(SHAKE * max(photo.size), rng.uniform(0, math.pi))[..., None], mode="nearest")
    else:
        pixels = np.random.default_rng(rng.getrandbits(32)).normal(pixels * LAMP, GRAIN)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _streak(length: float, angle: float) -> np.ndarray:
    reach = math.ceil(length / 2)
    across, down = length / 2 * math.cos(angle), length / 2 * math.sin(angle)
    line = Image.new("F", (2 * reach + 1, 2 * reach + 1))
    ImageDraw.Draw(line).line([reach - across, reach - down, reach + across, reach + down], fill=1)
    kernel: np.ndarray = np.asarray(line) / np.asarray(line).sum()
    return kernel
