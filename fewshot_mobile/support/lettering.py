"""Names as text for a picture, in a font that has their letters."""

import functools
import unicodedata

from PIL import ImageFont

from fewshot_mobile.support.errors import printable

# The fonts of widest coverage on macOS, Windows and Linux. Pillow's own has little beyond ASCII.
_FONTS = ("Arial Unicode.ttf", "msyh.ttc", "arial.ttf", "NotoSansCJK-Regular.ttc", "DejaVuSans.ttf")

_Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


def fitted(text: str, ending: str, size: int, width: int) -> tuple[_Font, str]:
    """One line and a font for it. A long text is cut, and its ending kept."""
    font, text = _writable(printable(text), size)
    while len(text) > 4 and font.getlength(text + ending) > width:
        text = text[:-4] + "..."
    return font, text + ending


def _writable(text: str, size: int) -> tuple[_Font, str]:
    """A font that has the text's letters; failing that, the text without its accents."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    for candidate in (text, plain):
        for font in _fonts(size):
            if candidate.isascii() or _code_points(font).issuperset(map(ord, candidate)):
                return font, candidate
    return _fonts(size)[0], text


def _code_points(font: _Font) -> frozenset[int]:
    path = getattr(font, "path", None)
    return _code_points_of_file(path) if isinstance(path, str) else frozenset()  # Pillow's own has no file.


@functools.cache
def _code_points_of_file(path: str) -> frozenset[int]:
    from fontTools.ttLib import TTFont

    with TTFont(path, fontNumber=0, lazy=True) as font:
        return frozenset(font.getBestCmap() or ())


@functools.cache
def _fonts(size: int) -> list[_Font]:
    fonts: list[_Font] = []
    for name in _FONTS:
        try:
            fonts.append(ImageFont.truetype(name, size))
        except OSError:
            continue
    return [*fonts, ImageFont.load_default(size)]
