"""A camera's frames of a wall of photos, for timing."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

FRAME = (640, 480)
CELL = 240
COLUMNS = 4
STEP = 12  # pixels a frame
NOISE = 4.0  # levels, as from a phone indoors


def panning(photos: Sequence[Path], count: int) -> list[Image.Image]:
    wall = _wall(photos)
    return [wall.crop((STEP * step, 0, STEP * step + FRAME[0], FRAME[1])) for step in range(count)]


def steady(photos: Sequence[Path], count: int) -> list[Image.Image]:
    view = np.asarray(panning(photos, 1)[0])
    rng = np.random.default_rng(0)
    noisy = (rng.normal(view, NOISE).clip(0, 255).astype(np.uint8) for _ in range(count))
    return [Image.fromarray(pixels) for pixels in noisy]


def _wall(photos: Sequence[Path]) -> Image.Image:
    wall = Image.new("RGB", (COLUMNS * CELL, FRAME[1]))
    for place, path in enumerate(photos):
        row, column = divmod(place, COLUMNS)
        wall.paste(Image.open(path).resize((CELL, CELL)), (column * CELL, row * CELL))
    return wall
