"""Opens the sets that a recipe names as supplies of things and backdrops."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from fewshot_mobile.data.imageset import FilePhoto, ImageClass, Photo, Split
from fewshot_mobile.data.scene_sets import is_scene_set, open_scene_set
from fewshot_mobile.data.scenes.snapshots import opener_of
from fewshot_mobile.data.scenes.things import Opener, Supply
from fewshot_mobile.data.scenes.worlds import STRANGERS, THINGS
from fewshot_mobile.data.sets import open_set
from fewshot_mobile.data.toys import TOYS
from fewshot_mobile.runtime.photos.folders import list_loose_photos, list_photos, list_subfolders
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.training.recipe import Recipe, Source

log = logging.getLogger(__name__)

_MOST_BACKDROPS = 2000  # taken from the things' own photos, where a recipe names none


@dataclass(frozen=True)
class SceneSupplies:
    split: Split
    things: Sequence[Supply]
    backdrops: Sequence[Opener]
    key: str
    """Changes whenever a seed would give other worlds."""


@dataclass(frozen=True)
class HeldOutSet:
    """Photos of things that are not trained on, as they were taken."""

    things: Sequence[Sequence[Photo]]
    scenes: Sequence[Photo] = ()


@dataclass(frozen=True)
class SceneData:
    train: SceneSupplies
    validation: SceneSupplies
    held_out: Sequence[HeldOutSet]

    def sizes(self) -> list[dict[str, str | int]]:
        return [
            {"set": each.name, "classes": len(each.classes), "photos": sum(map(len, each.classes))}
            for each in self.train.things
        ]


def open_scene_data(recipe: Recipe, locate: Callable[[str], str | Path], rooms: Sequence[Photo]) -> SceneData:
    """A set that has no classes to hold out serves for validation too."""
    sources = recipe.train or (Source(TOYS),)
    classes = {name: _classes(locate(name)) for name in {source.set for source in sources}}
    backdrops = [*rooms]
    for name in recipe.scenes.backdrops:
        backdrops += map(FilePhoto, list_photos(locate(name)))
    if not backdrops:
        trained_on = [each for group in classes.values() for each in group if each.split == "train"]
        backdrops = [each.photos[0] for each in trained_on[:_MOST_BACKDROPS]]

    def supplies(split: Split) -> SceneSupplies:
        things = []
        keys = [split, *(photo.key() for photo in backdrops)]
        for source in sources:
            photos = [each.photos for each in _chosen(source, classes[source.set], split)]
            keeps_alpha = source.shape == "cut-out"
            openers = [[opener_of(photo, keeps_alpha) for photo in own] for own in photos]
            things.append(Supply(Path(source.set).name, source.shape, source.weight, openers))
            keys += [f"{source.shape} {source.weight}", *(photo.key() for own in photos for photo in own)]
        key = hashlib.sha256("\n".join(keys).encode(errors="replace")).hexdigest()
        return SceneSupplies(split, things, [opener_of(photo, keeps_alpha=False) for photo in backdrops], key)

    held_out = [_held_out(source, locate(source.set)) for source in recipe.validation]
    data = SceneData(supplies("train"), supplies("validation"), held_out)
    if (most := max(len(each.classes) for each in data.train.things)) < THINGS + STRANGERS:
        log.warning(
            "scenes need %d different things, and the largest set has %d to train on, so the finder may learn little",
            THINGS + STRANGERS,
            most,
        )
    return data


def _held_out(source: Source, place: str | Path) -> HeldOutSet:
    if not is_scene_set(place):
        return HeldOutSet([each.photos for each in _chosen(source, _classes(place), "validation")])
    scene_set = open_scene_set(place)
    things = [[FilePhoto(path) for path in paths] for paths in scene_set.teach.values()]
    return HeldOutSet(things, [FilePhoto(scene.path) for scene in scene_set.scenes])


def _classes(place: str | Path) -> Sequence[ImageClass]:
    """In a folder of loose photos, each is a class."""
    is_flat = isinstance(place, Path) and place.is_dir() and not list_subfolders(place)
    if is_flat and (loose := list_loose_photos(Path(place), videos=False)):
        return [ImageClass(path.name, ([FilePhoto(path)],), "train") for path in loose]
    images = open_set(place)
    if empty := [each.name for each in images.classes if not each.size]:
        raise FsmError(f"the class {empty[0]} of {images.name} has 0 photos; add some, or remove its folder")
    return images.with_validation(keep=2).classes


def _chosen(source: Source, classes: Sequence[ImageClass], split: Split) -> list[ImageClass]:
    named = [each for each in classes if fnmatchcase(each.name, source.names)]
    chosen = [each for each in named if each.split == split] or [each for each in named if each.split == "train"]
    if not chosen:
        raise FsmError(f"{source.set} has no training class whose name matches {source.names!r}")
    return [each.thinned(source.photos) if source.photos else each for each in chosen[: source.classes]]
