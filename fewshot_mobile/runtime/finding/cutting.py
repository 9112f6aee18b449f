"""Cuts a photo into what the trunk takes: tiles that cover it, and square crops that go four to a call."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from PIL import Image

from fewshot_mobile.runtime.finding.boxes import Boxes
from fewshot_mobile.runtime.finding.graphs import QUARTERS
from fewshot_mobile.runtime.photos.images import Pixels, prepare, resize

PADDING = (124, 116, 104)
"""Fills what lies outside the photo. It is ImageNet's mean, which the backbones turn into zeros."""
TILES_ACROSS = 2  # the photo's short side
MOST_TILES_ALONG = 8
OVERLAP = 1 / 14  # of a tile
MOST_SQUASH = 1.22
SMALLEST_CROP = 12  # pixels


@dataclass(frozen=True)
class Tile:
    pixels: Callable[[], Pixels]
    """A frame of a stream needs few of its tiles, so none is cut until it is asked for."""
    region: Boxes
    """What it shows, in the photo's pixels."""


def tiles_of(image: Image.Image, side: int) -> list[Tile]:
    """The whole photo, for large things, and then overlapping parts of it, for small ones."""
    step = side - round(OVERLAP * side)
    short = side + step * (TILES_ACROSS - 1)
    least_long = short * max(image.size) / min(image.size) / MOST_SQUASH
    along = min(max(1 + math.ceil((least_long - side) / step), TILES_ACROSS), MOST_TILES_ALONG)
    long = side + step * (along - 1)
    width, height = (long, short) if image.width >= image.height else (short, long)
    scanned = cache(lambda: resize(image, width, height))

    def part(corners: tuple[int, int, int, int]) -> Pixels:
        return np.asarray(scanned().crop(corners))

    scale = np.array([image.width / width, image.height / height] * 2, np.float32)
    tiles = [Tile(lambda: prepare(scanned(), side), np.array([0, 0, *image.size], np.float32))]
    for top in range(0, height - side + 1, step):
        for left in range(0, width - side + 1, step):
            corners = (left, top, left + side, top + side)
            tiles.append(Tile(partial(part, corners), scale * np.array(corners, np.float32)))
    return tiles


def square_round(box: Boxes, margin: float) -> Boxes:
    """A square of whole pixels with the box's middle, and `margin` times its longer side."""
    side = round(margin * max(float(box[2] - box[0]), float(box[3] - box[1]), SMALLEST_CROP))
    left = round(float(box[0] + box[2] - side) / 2)
    top = round(float(box[1] + box[3] - side) / 2)
    return np.array([left, top, left + side, top + side], np.float32)


def crop(image: Image.Image, square: Boxes, side: int) -> Pixels:
    """Only the part inside the photo is resized, so a square round a panorama takes no memory."""
    left, top, right, bottom = (int(edge) for edge in square)
    scale = side / (right - left)
    inside = (max(left, 0), max(top, 0), min(right, image.width), min(bottom, image.height))
    start = (round((inside[0] - left) * scale), round((inside[1] - top) * scale))
    width = round((inside[2] - left) * scale) - start[0]
    height = round((inside[3] - top) * scale) - start[1]
    padded = Image.new("RGB", (side, side), PADDING)
    if min(width, height) > 0:
        padded.paste(resize(image.crop(inside), width, height), start)
    return np.asarray(padded)


def turned_crop(image: Image.Image, square: Boxes, side: int, degrees: float) -> Pixels:
    """As `crop`, of the photo turned anticlockwise about the square's middle."""
    if not degrees:
        return crop(image, square, side)
    border = side // 4
    wider = Image.fromarray(crop(image, square_round(square, 1 + 2 * border / side), side + 2 * border))
    return np.asarray(wider.rotate(degrees, Image.Resampling.BICUBIC))[border:-border, border:-border]


def mosaic(crops: Sequence[Pixels]) -> Pixels:
    """Up to four crops as one picture, row by row."""
    blank = np.full_like(crops[0], PADDING)
    four = list(crops) + [blank] * (QUARTERS - len(crops))
    return np.vstack([np.hstack(four[:2]), np.hstack(four[2:])])


def four_turns(crop: Pixels) -> Pixels:
    return mosaic([np.rot90(crop, quarters) for quarters in range(QUARTERS)])
