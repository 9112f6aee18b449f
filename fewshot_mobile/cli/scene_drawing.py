"""Draws every instance that was found in a scene, with its name and match."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

from fewshot_mobile.cli import drawing
from fewshot_mobile.runtime.photos.images import Decoded
from fewshot_mobile.runtime.results import Box, Found
from fewshot_mobile.support.lettering import fitted

# Light enough to carry dark text. An object has the same one in every photo.
INKS = (
    (74, 222, 128),
    (250, 204, 21),
    (56, 189, 248),
    (244, 114, 182),
    (251, 146, 60),
    (196, 181, 253),
    (94, 234, 212),
    (252, 165, 165),
    (217, 249, 157),
    (255, 255, 255),
)
LONG_SIDE = 1280
_LONG_SIDE_OF_MANY = 960
_FEW_CARDS = 4
_LEAST_WIDTH = 320  # leaves a narrow photo room for text
_CAPTION = 32
_TEXT = 18
_TAG_HEIGHT = 24
_TAG_PADDING = 4
_WIDEST_TAG = 300

_Corners = tuple[float, float, float, float]


def draw_scene(photo: Decoded, found: Sequence[Found], title: str, taught: Sequence[str], cards: int) -> Image.Image:
    """A card with the photo at its top left. `cards` is how many there will be on the sheet."""
    scale = (LONG_SIDE if cards <= _FEW_CARDS else _LONG_SIDE_OF_MANY) / max(photo.size)
    width, height = (max(1, round(side * scale)) for side in photo.size)
    card = Image.new("RGB", (max(width, _LEAST_WIDTH), max(height, _TAG_HEIGHT) + _CAPTION), drawing.CARD)
    card.paste(photo.image.resize((width, height)))
    draw = ImageDraw.Draw(card)

    boxes = [_corners(each.box, scale) for each in found]
    inks = [INKS[taught.index(each.name) % len(INKS)] for each in found]
    lines = [fitted(each.name, f" {each.match:.2f}", _TEXT, _WIDEST_TAG) for each in found]
    tags: list[_Corners] = []
    for box, (font, text) in zip(boxes, lines, strict=True):
        tags.append(_tag_by(box, font.getlength(text) + 2 * _TAG_PADDING, tags, (card.width, card.height - _CAPTION)))

    # The best go on top, and no box goes over a tag.
    for box, ink in reversed(list(zip(boxes, inks, strict=True))):
        drawing.outline(draw, box, ink)
    for tag, ink, (font, text) in reversed(list(zip(tags, inks, lines, strict=True))):
        draw.rectangle(tag, fill=ink)
        draw.text((tag[0] + _TAG_PADDING, tag[1] + _TAG_HEIGHT / 2), text, drawing.PAPER, font, anchor="lm")
    font, text = fitted(title, "" if found else ": nothing found", _TEXT, card.width - 2 * _TAG_PADDING)
    draw.text((card.width / 2, card.height - _CAPTION / 2), text, drawing.PLAIN, font, anchor="mm")
    return card


def _corners(box: Box, scale: float) -> _Corners:
    return scale * box.x, scale * box.y, scale * (box.x + box.width), scale * (box.y + box.height)


def _tag_by(box: _Corners, width: float, taken: Sequence[_Corners], room: tuple[int, int]) -> _Corners:
    """Above the box if that is free, so that it hides nothing of a small thing. Else below it, or inside."""
    left = max(min(box[0], room[0] - width), 0)
    tops = (box[1] - _TAG_HEIGHT, box[3], box[1], box[3] - _TAG_HEIGHT)
    tops_in_view = [top for top in tops if 0 <= top <= room[1] - _TAG_HEIGHT] or [0]
    choices = [(left, top, left + width, top + _TAG_HEIGHT) for top in tops_in_view]
    return next((tag for tag in choices if not any(_meet(tag, other) for other in taken)), choices[0])


def _meet(first: _Corners, second: _Corners) -> bool:
    return first[0] < second[2] and second[0] < first[2] and first[1] < second[3] and second[1] < first[3]
