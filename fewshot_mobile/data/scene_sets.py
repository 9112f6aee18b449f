"""Opens a scene set: photos to teach each object from, and scenes with a box round each instance."""

import unicodedata
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from fewshot_mobile.data.archives import unpacked_zip
from fewshot_mobile.data.scene_layouts import box_table, coco, crops, yolo
from fewshot_mobile.data.scene_layouts.labels import TEACH_FOLDER, LabelledPhoto, Labels, has_area, object_name
from fewshot_mobile.data.scene_layouts.labels import Box as Box
from fewshot_mobile.data.scene_layouts.labels import Scene as Scene
from fewshot_mobile.data.sets import PICKLE_SUFFIXES
from fewshot_mobile.data.toys import TOYS
from fewshot_mobile.runtime.photos.folders import list_loose_photos, list_photos, list_subfolders
from fewshot_mobile.runtime.photos.images import decode_photo
from fewshot_mobile.runtime.profile.names import one_spelling
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.prefetch import prefetched
from fewshot_mobile.support.wording import counted

Item = TypeVar("Item")

# The table is last, since it takes any `scenes` folder beside a `teach` folder for its own.
LAYOUTS = ((coco.is_in, coco.read), (yolo.is_in, yolo.read), (box_table.is_in, box_table.read))
_NAMES_LISTED = 5
_TYPED_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


@dataclass(frozen=True)
class SceneSet:
    name: str
    teach: Mapping[str, Sequence[Path]]
    scenes: Sequence[Scene]
    """They have boxes only of the objects in `teach`."""
    layout: str = ""
    notes: Sequence[str] = ()
    """What was decided for the user or left out, which they should be told."""
    unreadable: Sequence[str] = ()
    """A message for each scene that is left out since it cannot be read."""

    @property
    def is_split(self) -> bool:
        return any(scene.split for scene in self.scenes)

    def sampled(self, photos: int | None, scenes: int | None) -> "SceneSet":
        """At most so many teaching photos of each object and so many scenes, evenly spaced."""
        teach = {name: evenly_spaced(paths, photos) for name, paths in self.teach.items()}
        return replace(self, teach=teach, scenes=evenly_spaced(self.scenes, scenes))


def evenly_spaced(items: Sequence[Item], most: int | None) -> list[Item]:
    if most is None or len(items) <= most:
        return list(items)
    return [items[step * len(items) // most] for step in range(most)]


def is_scene_set(place: str | Path) -> bool:
    return place != TOYS and _reader_of(Path(place).expanduser()) is not None


def open_scene_set(place: str | Path) -> SceneSet:
    """A folder, a zip of one, or its boxes.csv, COCO file or data.yaml. docs/guides/data.md gives the layouts."""
    path = Path(place).expanduser()
    if not path.exists():
        raise FsmError(f"there is no folder {path}; check its path")
    if (found := _reader_of(path)) is None:
        raise FsmError(f"{path} is not a scene set; it needs scenes/ and boxes.csv, a COCO file, or YOLO labels")
    root, read = found
    labels = read()
    scene_set = _measured(path.stem if _is_zip(path) else root.resolve().name, labels)
    if not any(scene.boxes for scene in scene_set.scenes):
        cause = [*scene_set.unreadable, *scene_set.notes, "label some scenes"][0]
        raise FsmError(f"{path} has no scene with a box ({labels.layout}); {cause}")
    folder = root / TEACH_FOLDER
    scene_set = replace(scene_set, teach=_photos_in(folder)) if folder.is_dir() else _taught_from_crops(scene_set)
    return _with_taught_boxes_only(scene_set, path)


def _is_zip(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() not in PICKLE_SUFFIXES and zipfile.is_zipfile(path)


def _reader_of(path: Path) -> tuple[Path, Callable[[], Labels]] | None:
    """The set's folder, and what reads its labels."""
    if path.is_dir():
        return next(((path, partial(read, path)) for is_in, read in LAYOUTS if is_in(path)), None)
    if _is_zip(path):
        folder = unpacked_zip(path)
        while (found := _reader_of(folder)) is None and len(inner := list_subfolders(folder)) == 1:
            folder = inner[0]
        return found
    if not path.is_file():
        return None
    path = path.absolute()
    root = path.parent
    if path.suffix.lower() == ".json":
        root = root.parent if root.name == coco.ANNOTATIONS_FOLDER else root
        return root, partial(coco.read_files, root, [path])
    if path.suffix.lower() in yolo.YAML_SUFFIXES:
        return root, partial(yolo.read, root, path)
    if path.name.lower() == box_table.TABLE and box_table.is_in(root):
        return root, partial(box_table.read, root)
    return None


def _measured(name: str, labels: Labels) -> SceneSet:
    """The readable scenes with their boxes in pixels, and nothing to teach from yet."""
    scenes, unreadable = [], []
    for photo, size in zip(labels.photos, prefetched(_upright_size, labels.photos), strict=True):
        if isinstance(size, FsmError):
            unreadable.append(str(size))
        else:
            scenes.append(photo.as_scene(size))
    if len({scene.split for scene in scenes}) == 1:  # Some tools export everything as "train".
        scenes = [replace(scene, split=None) for scene in scenes]
    notes = list(labels.notes)
    if flat := [photo.path for photo in labels.photos for _, box in photo.boxes if not has_area(box)]:
        notes.append(f"left out: {counted(len(flat), 'instance')} with no width or height, first in {flat[0]}")
    return SceneSet(name, {}, scenes, labels.layout, notes, unreadable)


def _upright_size(photo: LabelledPhoto) -> tuple[int, int] | FsmError:
    try:
        return decode_photo(photo.path, at_least=1).size
    except FsmError as error:
        return error


def _photos_in(folder: Path) -> dict[str, list[Path]]:
    if loose := list_loose_photos(folder):
        raise FsmError(f"{loose[0]} is in no object's subfolder; put it in {folder / '<object>'}")
    teach: dict[str, list[Path]] = {}
    subfolders = list_subfolders(folder)
    names = one_spelling(inner.name for inner in subfolders)
    for inner in subfolders:
        if not (photos := list_photos(inner, videos=True)):
            raise FsmError(f"the folder {inner} has no photos or videos; put some in, or remove it")
        teach.setdefault(object_name(names[inner.name], inner), []).extend(photos)
    return teach


def _taught_from_crops(scene_set: SceneSet) -> SceneSet:
    chosen = crops.scenes_to_teach_from(scene_set.scenes)
    used = {scene.path for scenes in chosen.values() for scene in scenes}
    note = (
        f"there is no {TEACH_FOLDER} folder, so each object is taught from crops of its largest instances; "
        f"left out of scoring: the {counted(len(used), 'scene')} that they were cut from"
    )
    return replace(
        scene_set,
        teach={name: [crops.crop_of(scene, name) for scene in scenes] for name, scenes in chosen.items()},
        scenes=[scene for scene in scene_set.scenes if scene.path not in used],
        notes=[*scene_set.notes, note],
    )


def _plain(name: str) -> str:
    """Without letter case, or the spaces and punctuation that spreadsheets put in place of typed ones."""
    return unicodedata.normalize("NFKC", name).casefold().translate(_TYPED_PUNCTUATION)


def _with_taught_boxes_only(scene_set: SceneSet, path: Path) -> SceneSet:
    """A box's name may be typed otherwise than its folder's."""
    by_plain_name = {_plain(name): name for name in scene_set.teach}
    scenes = []
    untaught = set()
    for scene in scene_set.scenes:
        boxes: dict[str, list[Box]] = {}
        for written, own in scene.boxes.items():
            if name := written if written in scene_set.teach else by_plain_name.get(_plain(written)):
                boxes.setdefault(name, []).extend(own)
            else:
                untaught.add(written)
        scenes.append(replace(scene, boxes=boxes))
    names = ", ".join(sorted(untaught)[:_NAMES_LISTED]) + ", ..." * (len(untaught) > _NAMES_LISTED)
    if not any(scene.boxes for scene in scenes):
        raise FsmError(
            f"{path} has no object with both photos to teach from and a box to score; "
            f"put photos of each in {TEACH_FOLDER}/<object>, named as its boxes are ({names or 'none is left'})"
        )
    notes = [f"left out: {counted(len(untaught), 'object')} with no photo to teach from ({names})"] if untaught else []
    return replace(scene_set, scenes=scenes, notes=[*scene_set.notes, *notes])
