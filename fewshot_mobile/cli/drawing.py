"""Draws answers and boxes on their photos, side by side in one picture."""

import math
from collections.abc import Sequence

from PIL import Image, ImageDraw

from fewshot_mobile.cli.reason_words import why_not
from fewshot_mobile.runtime.photos.images import Decoded
from fewshot_mobile.runtime.results import Prediction
from fewshot_mobile.support.lettering import fitted

TILE = 448
_CAPTION = 62
_GAP = 8
PAPER = (9, 9, 11)
CARD = (39, 39, 42)
_NAMED = (74, 222, 128)
PLAIN = (212, 212, 216)


def draw_answer(photo: Decoded, prediction: Prediction, title: str) -> Image.Image:
    """A card with the photo, a box if an object was named, the answer and the photo's title."""
    scale = TILE / max(photo.size)
    width, height = (max(1, round(side * scale)) for side in photo.size)
    left, top = (TILE - width) // 2, (TILE - height) // 2
    tile = Image.new("RGB", (TILE, TILE + _CAPTION), CARD)
    tile.paste(photo.image.resize((width, height)), (left, top))
    draw = ImageDraw.Draw(tile)
    if prediction.label is None:
        _write(draw, TILE + 20, why_not(prediction), "", PLAIN, 22)
    else:
        _write(draw, TILE + 20, prediction.label, f"  {prediction.objects[prediction.label].match:.2f}", _NAMED, 22)
    if prediction.label is not None and prediction.box:
        x, y, box_width, box_height = (value * scale for value in prediction.box)
        corners = (left + x, top + y, left + x + box_width, top + y + box_height)
        outline(draw, corners, _NAMED)
    _write(draw, TILE + 46, title, "", PLAIN, 14)
    return tile


def contact_sheet(tiles: Sequence[Image.Image]) -> Image.Image:
    columns = math.ceil(math.sqrt(len(tiles)))
    across = max(tile.width for tile in tiles) + _GAP
    down = max(tile.height for tile in tiles) + _GAP
    sheet = Image.new("RGB", (columns * across + _GAP, math.ceil(len(tiles) / columns) * down + _GAP), PAPER)
    for place, tile in enumerate(tiles):
        sheet.paste(tile, (_GAP + place % columns * across, _GAP + place // columns * down))
    return sheet


def outline(draw: ImageDraw.ImageDraw, corners: Sequence[float], ink: tuple[int, int, int]) -> None:
    """A box with a dark lining, so that it shows on any photo."""
    draw.rectangle(corners, outline=PAPER, width=5)
    draw.rectangle(corners, outline=ink, width=3)


def _write(draw: ImageDraw.ImageDraw, y: int, text: str, ending: str, ink: tuple[int, int, int], size: int) -> None:
    font, line = fitted(text, ending, size, TILE - _GAP)
    draw.text((TILE / 2, y), line, ink, font, anchor="mm")
