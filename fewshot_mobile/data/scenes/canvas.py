"""Pastes things on a backdrop, and keeps track of which of them each pixel shows."""

import math
import random
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from fewshot_mobile.data.scenes.camera import shaded

STRANGER = -1
_MARGIN = 128  # round the picture, so that a box can be measured where its thing runs over the edge


@dataclass(frozen=True)
class Pasted:
    thing: int
    """Its place among the taught things, or `STRANGER`."""
    box: tuple[float, float, float, float]
    """Left, top, right and bottom of what is not hidden, as shares of the picture's side."""
    has_outline: bool

    def turned(self) -> "Pasted":
        left, top, right, bottom = self.box
        return replace(self, box=(top, 1 - right, bottom, 1 - left))


@dataclass(frozen=True)
class Picture:
    pixels: NDArray[np.uint8]  # [side, side, 3]
    owners: NDArray[np.uint8]  # [side, side]: 0 for the backdrop, or 1 more than a place in `pasted`
    pasted: tuple[Pasted, ...]
    subject: int | None = None
    """The place in `pasted` of what the picture is of."""

    def turned(self) -> "Picture":
        """By a right angle, anticlockwise."""
        pasted = tuple(each.turned() for each in self.pasted)
        return Picture(np.rot90(self.pixels), np.rot90(self.owners), pasted, self.subject)


class Canvas:
    def __init__(self, backdrop: Image.Image, rng: random.Random) -> None:
        self.image = backdrop.copy()
        self._rng = rng
        self._owners = Image.new("L", (backdrop.width + 2 * _MARGIN, backdrop.height + 2 * _MARGIN))
        self._things: list[tuple[int, bool]] = []
        self._shadow = rng.uniform(0.15, 0.7) if rng.random() < 0.7 else 0
        self._shadow_offset = (rng.gauss(0, 0.05), rng.gauss(0.03, 0.05))

    def paste(self, view: Image.Image, centre: tuple[float, float], thing: int, has_outline: bool) -> int:
        """`view` is RGBA at its final size, and `centre` is in shares. Gives its place among the pasted."""
        view = shaded(view, self._rng)
        left = round(centre[0] * self.image.width - view.width / 2)
        top = round(centre[1] * self.image.height - view.height / 2)
        alpha = view.getchannel("A")
        if has_outline and self._shadow:
            self._cast_shadow(alpha, left, top)
        self.image.paste(view, (left, top), alpha)
        self._things.append((thing, has_outline))
        solid_above = 110 if has_outline else 230
        solid = alpha.point([255 * (level > solid_above) for level in range(256)])
        self._owners.paste(len(self._things), (left + _MARGIN, top + _MARGIN), solid)
        return len(self._things) - 1

    def picture(self, image: Image.Image, subject: int | None = None) -> Picture:
        """`image` is the canvas's, as it was photographed. It may have been squashed to a square."""
        owners = np.asarray(self._owners)
        pasted = []
        for owner, (thing, has_outline) in enumerate(self._things, 1):
            corners = np.array(Image.fromarray(owners == owner).getbbox() or [_MARGIN] * 4)
            left, top, right, bottom = ((corners - _MARGIN) / (2 * self.image.size)).tolist()
            pasted.append(Pasted(thing, (left, top, right, bottom), has_outline))
        inside = Image.fromarray(owners[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN])
        resized = inside.resize(image.size, Image.Resampling.NEAREST)
        return Picture(np.asarray(image), np.asarray(resized), tuple(pasted), subject)

    def _cast_shadow(self, alpha: Image.Image, left: int, top: int) -> None:
        extent = max(alpha.size)
        blur = extent * self._rng.uniform(0.01, 0.06)
        border = math.ceil(2 * blur)
        shadow = alpha.crop((-border, -border, alpha.width + border, alpha.height + border))
        shadow = shadow.filter(ImageFilter.BoxBlur(blur)).point([int(self._shadow * level) for level in range(256)])
        across, down = (round(extent * share) - border for share in self._shadow_offset)
        self.image.paste(0, (left + across, top + down), shadow)


def posed(view: Image.Image, extent: float, turn: float, rng: random.Random) -> Image.Image:
    """The view turned by `turn` radians and seen at a slant, with its longer side then `extent` pixels."""
    slant_axis, squeeze = rng.uniform(0, math.pi), math.exp(-abs(rng.gauss(0, 0.25)))
    matrix = _rotation(turn + slant_axis) @ np.diag([1, squeeze]) @ _rotation(-slant_axis)
    # Turning at about the final size keeps the resize's antialiasing.
    view = _scaled(view, 1.3 * extent)
    size = np.ceil(np.abs(matrix) @ view.size).astype(int) + 2
    back = np.linalg.inv(matrix)
    offset = np.array(view.size) / 2 - back @ (size / 2)
    terms = np.column_stack([back, offset]).ravel().tolist()
    view = view.transform(tuple(size.tolist()), Image.Transform.AFFINE, terms, Image.Resampling.BILINEAR)
    return _scaled(view.crop(view.getbbox()), extent)


def _scaled(view: Image.Image, extent: float) -> Image.Image:
    scale = extent / max(view.size)
    return view.resize((max(round(view.width * scale), 2), max(round(view.height * scale), 2)))


def _rotation(angle: float) -> NDArray[np.float64]:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
