"""Opens every photo of a scene set, and draws its boxes, to show what would spoil its figures."""

import math
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from fewshot_mobile.data.audit import Audit, fingerprint
from fewshot_mobile.data.imageset import FilePhoto
from fewshot_mobile.data.scene_sets import Scene, SceneSet, evenly_spaced
from fewshot_mobile.runtime.photos.images import decode_photo
from fewshot_mobile.runtime.photos.videos import is_video
from fewshot_mobile.runtime.results import Report
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.lettering import fitted
from fewshot_mobile.support.picture_files import save_picture
from fewshot_mobile.support.prefetch import prefetched

TILE = 400
SHEET_COLUMNS = 4
SHEET_SCENES = 12


def audit_scenes(scene_set: SceneSet, report: Report) -> Audit:
    """Its leaks are teaching photos that are scenes too."""
    result = Audit(list(scene_set.unreadable))
    teaching = [path for paths in scene_set.teach.values() for path in paths if not is_video(path)]
    photos = [FilePhoto(path) for path in (*teaching, *(scene.path for scene in scene_set.scenes))]
    taught: dict[bytes, FilePhoto] = {}
    for place, (photo, found) in enumerate(zip(photos, prefetched(fingerprint, photos), strict=True)):
        report(f"reading {photo.path.name}", place / len(photos))
        if isinstance(found, FsmError):
            result.unreadable.append(str(found))
        elif place < len(teaching):
            taught[found] = photo
        elif found in taught:
            result.leaks.append((str(taught[found]), str(photo)))
    return result


def draw_scene_sheet(scene_set: SceneSet, path: Path) -> None:
    """Some scenes, each with its boxes as they were read."""
    scenes = evenly_spaced(scene_set.scenes, SHEET_SCENES)
    sheet = Image.new("RGB", (SHEET_COLUMNS * TILE, math.ceil(len(scenes) / SHEET_COLUMNS) * TILE), "white")
    for place, scene in enumerate(scenes):
        row, column = divmod(place, SHEET_COLUMNS)
        sheet.paste(_with_boxes(scene), (column * TILE, row * TILE))
    save_picture(sheet, path, "PNG")


def _with_boxes(scene: Scene) -> Image.Image:
    photo = decode_photo(scene.path, TILE)
    tile = ImageOps.contain(photo.image, (TILE - 2, TILE - 2))
    scale = tile.width / photo.size[0]
    pen = ImageDraw.Draw(tile)
    for name, boxes in scene.boxes.items():
        font, text = fitted(name, "", 13, TILE)
        for box in boxes:
            x, y, width, height = (scale * value for value in box)
            pen.rectangle((x, y, x + width, y + height), outline="yellow", width=2)
            pen.text((x + 3, y + 2), text, "yellow", font, stroke_width=1, stroke_fill="black")
    return tile
