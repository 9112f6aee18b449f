"""How far the whole picture has moved between frames, by phase correlation. It takes no network."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_mobile.runtime.finding.boxes import Boxes

_SIDE = 96
_WINDOW = np.outer(np.hanning(_SIDE), np.hanning(_SIDE))  # so that the frame's own edges do not match
_LEAST_PEAK = 0.08  # Equal pictures peak at 1. Three in four unrelated ones peak below this.
_TINY = 1e-6

_Spectrum = NDArray[np.complex128]


class CameraMotion:
    def __init__(self, first: Image.Image) -> None:
        self._earlier = [_spectrum(first)]  # newest first

    def shift_to(self, image: Image.Image) -> Boxes:
        """What to add to a box to carry it on to this next frame. Zeros where that cannot be told."""
        now = _spectrum(image)
        for earlier in self._earlier:
            if (shares := _shift_between(earlier, now)) is not None:
                self._earlier = [now]
                return np.tile(shares * image.size, 2)
        # This frame may be a bad one, so the next is also compared with the one before it.
        self._earlier = [now, self._earlier[0]]
        return np.zeros(4)


def _spectrum(image: Image.Image) -> _Spectrum:
    grey = np.asarray(image.convert("L").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR), np.float64)
    return np.fft.rfft2((grey - grey.mean()) * _WINDOW)


def _shift_between(earlier: _Spectrum, later: _Spectrum) -> NDArray[np.float64] | None:
    """Across and down, as shares of the frame."""
    product = later * earlier.conj()
    agreement = np.fft.fftshift(np.fft.irfft2(product / (np.abs(product) + _TINY)))
    if agreement.max() < _LEAST_PEAK:
        return None
    down, across = divmod(int(agreement.argmax()), _SIDE)
    shares: NDArray[np.float64] = (np.array([across, down]) - _SIDE // 2) / _SIDE
    return shares
