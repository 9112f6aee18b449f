"""Tells when a steady camera's frame can keep the last answer. It takes no network."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIDE = 48
SAME_WITHIN = 10
"""Levels of 255, in each cell. A cell is the mean of many pixels, so a sensor's noise stays well under this."""
LOOK_EVERY = 20
"""Frames, however still they are: a thing may differ from what it covers by less than `SAME_WITHIN`."""


class Stillness:
    """Frames are compared with the first of their run, so that a slow drift adds up to a change."""

    def __init__(self, first: Image.Image, tiles: int) -> None:
        self._thumbnail = _thumbnail(first)
        self._frames = 0
        self._settling = 2 * tiles + 3  # for the scan to come round twice, and for the three looks of a median

    def rests_at(self, image: Image.Image) -> bool:
        thumbnail = _thumbnail(image)
        if np.abs(thumbnail - self._thumbnail).max() > SAME_WITHIN:
            self._thumbnail = thumbnail
            self._frames = 0
            return False
        self._frames += 1
        return self._frames > self._settling and (self._frames - self._settling) % LOOK_EVERY != 0


def _thumbnail(image: Image.Image) -> NDArray[np.int16]:
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BOX), np.int16)
