"""Brings any pixel format and colour space to 8-bit sRGB, with transparency laid over white."""

import functools
import io
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

# Linear light in wide primaries to linear sRGB, by the code points of ITU-T H.273: BT.2020 and Display P3.
_TO_SRGB = {
    9: ((1.6605, -0.5876, -0.0729), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1188)),
    12: ((1.2249, -0.2249, 0.0), (-0.0421, 1.0421, 0.0), (-0.0196, -0.0786, 1.0982)),
}
_PQ, _HLG = 16, 18
_WHITE_NITS = 203  # where ITU-R BT.2408 puts white paper in an HDR picture
_KNEE = 0.75
_HIGHLIGHTS = 4  # times white, which a picture in floats from 0 to 1 may reach
_OVERSHOOT = 1.25  # times white, which sharpening and resizing may leave in floats


def to_eight_bits(image: Image.Image) -> Image.Image:
    """The picture as L, RGB or CMYK with nothing transparent, still in its own colour space."""
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips these instead of scaling them.
        values = np.asarray(image)
        levels = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0).clip(0)
        scaled = levels * (255 / _white_of(levels, image))
        scaled[values == np.inf] = 255
        if "transparency" in image.info:
            scaled[values == image.info["transparency"]] = 255
        return Image.fromarray(scaled.round().clip(0, 255).astype(np.uint8))
    grey = image.mode in ("1", "L", "LA", "La")
    if image.has_transparency_data:
        layer = image.convert("LA" if grey else "RGBA")
        paper = Image.new("L" if grey else "RGB", image.size, "white")
        paper.paste(layer, mask=layer)
        return paper
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("L" if grey else "RGB")


def _white_of(levels: NDArray[np.float32], image: Image.Image) -> float:
    """A TIFF of floats or of 32-bit integers does not say its scale, so it is the least usual one that holds them."""
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM"):
        return 65535
    brightest = float(np.percentile(levels, 99.9))
    if image.mode == "F" and brightest <= _HIGHLIGHTS:
        return 1
    return next((white for white in (255, 65535) if brightest <= _OVERSHOOT * white), brightest)


def from_icc(image: Image.Image, profile: bytes) -> Image.Image:
    """Converts an L, RGB or CMYK picture by its ICC profile. As in a browser, a broken profile is ignored."""
    transform = _transform(profile, image.mode)
    return image.convert("RGB") if transform is None else transform.apply(image)


@functools.lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    from PIL import ImageCms

    try:
        return ImageCms.buildTransform(
            ImageCms.ImageCmsProfile(io.BytesIO(profile)),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # so that threads can share it
        )
    except (OSError, ImageCms.PyCMSError):
        return None


def from_code_points(image: Image.Image, primaries: int, transfer: int) -> Image.Image:
    """Converts an RGB picture by the H.273 code points that HEIF, AVIF and video carry in place of a profile."""
    if primaries not in _TO_SRGB and transfer not in (_PQ, _HLG):
        return image
    light = _linear_levels(transfer)[np.asarray(image)]
    if primaries in _TO_SRGB:
        light = np.maximum(light @ np.array(_TO_SRGB[primaries], np.float32).T, 0)
    if transfer in (_PQ, _HLG):
        # Highlights brighter than white are rolled off, so that they keep some detail.
        light = np.minimum(light, _KNEE) + (1 - _KNEE) * np.tanh(np.maximum(light - _KNEE, 0) / (1 - _KNEE))
    signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return Image.fromarray((255 * signal).round().clip(0, 255).astype(np.uint8))


def _linear_levels(transfer: int) -> NDArray[np.float32]:
    """The light of each 8-bit level, with white at 1. The HDR curves are those of ITU-R BT.2100."""
    signal = np.linspace(0, 1, 256)
    if transfer == _PQ:
        power = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
        light = nits / _WHITE_NITS
    elif transfer == _HLG:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        light = 1000 * scene**1.2 / _WHITE_NITS
    else:
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return np.asarray(light, np.float32)
