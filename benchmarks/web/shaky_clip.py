"""Films a photo with the walker's shaking hand, for Chromium's fake camera."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import walker
from PIL import Image, ImageOps

SIZE = (1280, 960)
RATE = 15
SECONDS = 4
BORDER = 1.25  # The photo is so much larger than the view, and so its edges stay out of it.


def there_and_back(photo: Path) -> list[Image.Image]:
    """So that it can be played round and round with no jump."""
    frames = list(_film(Image.open(photo).convert("RGB"), np.random.default_rng(0)))
    return frames + frames[::-1]


def _film(photo: Image.Image, rng: np.random.Generator) -> Iterator[Image.Image]:
    scene = ImageOps.fit(photo, (round(BORDER * SIZE[0]), round(BORDER * SIZE[1])))
    memory = walker.SHAKE_MEMORY ** (walker.RATE / RATE)
    shake = np.zeros(4)
    for _ in range(SECONDS * RATE):
        shake = memory * shake + rng.normal(0, walker.SHAKE * math.sqrt(1 - memory**2))
        across, down, roll, zoom = shake
        turn = math.exp(zoom) * np.array([[math.cos(roll), -math.sin(roll)], [math.sin(roll), math.cos(roll)]])
        corner = np.array(scene.size) / 2 + np.multiply(SIZE, (across, down)) - turn @ SIZE / 2
        matrix = np.column_stack([turn, corner]).ravel().tolist()
        yield scene.transform(SIZE, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
