"""Brightens a dim photo, and takes out part of the lamp's tint. A bundle that has a finder sees every photo so."""

import math

import numpy as np
from PIL import Image

from fewshot_mobile.runtime.photos.images import Pixels

BRIGHTEST_SHARE = 0.02
DIM_BELOW = 190
POWER = 1.25
MOST_GAIN = 5.0
MOST_TINT = 1.8
TINT_REMOVED = 0.7
"""Not all of it, since the tint may be the colour of the things themselves."""
LAMPLIT_GAIN = 1.4
"""A photo that needs less than this has less of its tint removed, so that nothing jumps at `DIM_BELOW`."""


def levelled(image: Image.Image) -> Image.Image:
    """A photo that is bright enough is given back as it is."""
    counts = np.cumsum(np.reshape(image.histogram(), (3, 256)), axis=1)
    tops = 1 + (counts < (1 - BRIGHTEST_SHARE) * counts[:, -1:]).sum(1)
    if tops.max() >= DIM_BELOW:
        return image
    gain = min((DIM_BELOW / tops.max()) ** POWER, MOST_GAIN)
    removed = TINT_REMOVED * min(math.log(gain) / math.log(LAMPLIT_GAIN), 1)
    gains = gain * np.minimum(tops.max() / tops, MOST_TINT) ** removed
    table = np.minimum(gains[:, None] * np.arange(256) + 0.5, 255).astype(int)
    return image.point(table.ravel().tolist())


def levelled_pixels(pixels: Pixels) -> Pixels:
    return np.array(levelled(Image.fromarray(pixels)))
