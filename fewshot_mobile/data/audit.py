"""Opens every photo of a set, to find those that cannot be read and those that appear in two splits."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from fewshot_mobile.data.imageset import ImageSet, Photo
from fewshot_mobile.runtime.results import Report
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.lettering import fitted
from fewshot_mobile.support.picture_files import save_picture
from fewshot_mobile.support.prefetch import prefetched

TILE = 96
CAPTION = 220
SHEET_CLASSES = 16
SHEET_PHOTOS = 8
_TEXT = 14
_MARGIN = 6


@dataclass
class Audit:
    unreadable: list[str] = field(default_factory=list)
    """A message for each."""
    leaks: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of photos with the same pixels in different splits."""


def audit(images: ImageSet, report: Report) -> Audit:
    result = Audit()
    seen = dict[bytes, tuple[str | None, str]]()
    for number, image_class in enumerate(images.classes):
        report(f"reading {image_class.name}", number / len(images.classes))
        for photo, found in zip(image_class.photos, prefetched(fingerprint, image_class.photos), strict=True):
            if isinstance(found, FsmError):
                result.unreadable.append(str(found))
                continue
            split, first = seen.setdefault(found, (image_class.split, str(photo)))
            if split != image_class.split:
                result.leaks.append((f"{first} ({split})", f"{photo} ({image_class.split})"))
    return result


def draw_contact_sheet(images: ImageSet, path: Path) -> None:
    """A row for each of some classes. A photo that cannot be read is a red square."""
    classes = images.sampled(SHEET_CLASSES, SHEET_PHOTOS).classes
    sheet = Image.new("RGB", (CAPTION + SHEET_PHOTOS * (TILE + 2), len(classes) * (TILE + 2)), "white")
    for row, image_class in enumerate(classes):
        top = row * (TILE + 2)
        for line, words in enumerate((image_class.name[-28:], image_class.split or "")):
            font, text = fitted(words, "", _TEXT, CAPTION - 2 * _MARGIN)
            ImageDraw.Draw(sheet).text((_MARGIN, top + TILE // 3 + line * (_TEXT + _MARGIN)), text, "black", font)
        for column, photo in enumerate(image_class.photos):
            try:
                tile = ImageOps.pad(photo.open(TILE), (TILE, TILE), color="lightgrey")
            except FsmError:
                tile = Image.new("RGB", (TILE, TILE), "red")
            sheet.paste(tile, (CAPTION + column * (TILE + 2), top))
    save_picture(sheet, path, "PNG")


def fingerprint(photo: Photo) -> bytes | FsmError:
    try:
        image = photo.open(TILE)
    except FsmError as error:
        return error
    return hashlib.sha256(str(image.size).encode() + image.tobytes()).digest()
