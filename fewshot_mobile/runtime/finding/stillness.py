"""Tells when a steady camera's frame can keep the last answer. It takes no network."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIDE = 48
SAME_WITHIN = 10
"""Levels of 255, in each cell. A cell is the mean of many pixels, so a sensor's noise stays well under this."""
LOOK_EVERY = 20
"""Frames, however still they are: a thing may differ from what it covers by less than `SAME_WITHIN`."""

Thumbnail = NDArray[np.int16]


class Stillness:
    """Frames are compared with the first of their run, so that a slow drift adds up to a change."""

    def __init__(self, first: Thumbnail, tiles: int) -> None:
        self._thumbnail = first
        self._frames = 0
        self.is_steady = False
        """Whether the latest frame was still, or the one before it."""
        self._settling = 2 * tiles + 3  # for the scan to come round twice, and for the three looks of a median

    def rests_at(self, thumbnail: Thumbnail) -> bool:
        is_still = bool(np.abs(thumbnail - self._thumbnail).max() <= SAME_WITHIN)
        self.is_steady = is_still or self._frames > 0
        if not is_still:
            self._thumbnail = thumbnail
            self._frames = 0
            return False
        self._frames += 1
        return self._frames > self._settling and (self._frames - self._settling) % LOOK_EVERY != 0


def thumbnail_of(image: Image.Image) -> Thumbnail:
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BOX), np.int16)
