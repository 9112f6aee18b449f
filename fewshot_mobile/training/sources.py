"""Opens the sets that a recipe names, and checks their sizes before any work starts."""

import functools
import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from fewshot_mobile.data.clips import clipped
from fewshot_mobile.data.episodes import Episode, EpisodeShape, Sampler, check_sizes
from fewshot_mobile.data.imageset import FilePhoto, ImageSet, Photo
from fewshot_mobile.data.omniglot import as_published
from fewshot_mobile.data.scene_sets import is_scene_set
from fewshot_mobile.data.sets import open_set, warn_if_seen
from fewshot_mobile.data.styles import styled
from fewshot_mobile.data.toys import TOYS
from fewshot_mobile.data.turntables import with_angles
from fewshot_mobile.runtime.photos.folders import list_photos
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.training.recipe import Recipe, Source
from fewshot_mobile.training.scene_supplies import SceneData, open_scene_data

log = logging.getLogger(__name__)

VALIDATION_CLASSES = 16
VALIDATION_PHOTOS = 8
ENOUGH_TO_CALIBRATE = 8


@dataclass(frozen=True)
class Weighted:
    images: ImageSet
    weight: float
    grouped: float = 0.0

    def episodes(self, shape: EpisodeShape, count: int, strangers: int = 0) -> list[Episode]:
        """The same every time. They have fewer ways than `shape` where the set is too small, or for `strangers`."""
        most = min(shape.ways[1], max(len(self.images.classes) - bool(strangers), 1))
        sampler = Sampler(self.images, msgspec.structs.replace(shape, ways=(min(shape.ways[0], most), most)))
        return [sampler.draw(random.Random(f"validation {number}"), strangers) for number in range(count)]


@dataclass(frozen=True)
class TrainingData:
    samplers: Sequence[Sampler]
    weights: Sequence[float]
    validation: Sequence[Weighted]
    empty_rooms: Sequence[Photo]
    scenes: SceneData | None = None
    backdrops: Sequence[Photo] = ()

    def episode(self, seed: int, number: int) -> tuple[str, Episode]:
        """The episode and its set's name. Each has its own generator, so any process can draw any episode."""
        rng = random.Random(f"{seed} {number}")
        (sampler,) = rng.choices(self.samplers, self.weights)
        return sampler.images.name, sampler.draw(rng)

    def sizes(self) -> list[dict[str, str | int]]:
        if self.scenes:
            return self.scenes.sizes()
        return [
            {"set": each.name, "classes": len(each.classes), "photos": sum(one.size for one in each.classes)}
            for each in (sampler.images for sampler in self.samplers)
        ]


def open_data(recipe: Recipe, sets_folder: Path) -> TrainingData:
    """A source's `set` is a path from `sets_folder`."""

    def locate(name: str) -> str | Path:
        place = sets_folder / Path(name).expanduser()
        if name != TOYS and not place.exists():
            raise FsmError(f"there is no folder {place}; check --data, or give the recipe's sets with --sets FOLDER")
        return name if name == TOYS else place

    @functools.cache
    def whole(name: str) -> ImageSet:
        images = open_set(locate(name))
        if recipe.model.needs_angles:
            images = with_angles(images)
        else:
            warn_if_seen(images, recipe.model.pretrained_backbone)
            images = as_published(images, recipe.omniglot)
        if recipe.validation and images.is_split:
            return images
        return images.with_validation(keep=max(recipe.episode.ways[0], 2))

    rooms = recipe.rooms
    clips = recipe.episode.frames, recipe.episode.spoiled
    pools = recipe.model.validates_on_pools
    backdrops = _matching(Path(locate(rooms.set)), rooms.backdrops) if rooms else []
    strangers = _matching(Path(locate(rooms.set)), rooms.strangers) if rooms else []
    if not recipe.train:
        log.info("No --data was given, so this trains on generated toy objects.")
    if recipe.model.learns_from_scenes:
        for source in recipe.train:
            _refuse_scene_set(locate(source.set))
        return TrainingData((), (), (), strangers, open_scene_data(recipe, locate, backdrops))
    sources = recipe.train or (Source(TOYS),)
    samplers = []
    for source in sources:
        images = styled(whole(source.set).only("train"), source.style, backdrops, source.classes, source.photos)
        check_sizes(images, recipe.episode, "train")
        samplers.append(Sampler(clipped(images, *clips, backdrops), recipe.episode, source.grouped))

    validation = []
    for source in recipe.validation or [Source(each.set, each.style, each.weight) for each in sources]:
        classes = source.classes
        photos = source.photos
        if pools:
            classes = classes or VALIDATION_CLASSES
            photos = photos or VALIDATION_PHOTOS
        images = styled(whole(source.set).only("validation"), source.style, strangers or backdrops, classes, photos)
        if len(images.classes) > 1 or recipe.validation:
            check_sizes(images, EpisodeShape(), "validate")
            in_clips = clipped(images, *clips, strangers or backdrops)
            validation.append(Weighted(in_clips, source.weight, source.grouped))
    if not validation:
        log.warning("there are too few classes to hold any out, so validation figures are of training classes")
        validation = [Weighted(each.images.sampled(VALIDATION_CLASSES, VALIDATION_PHOTOS), 1) for each in samplers]
    elif pools and (most := max(len(each.images.classes) for each in validation)) < ENOUGH_TO_CALIBRATE:
        log.warning('with only %d validation classes in a set, the "none of these" rule will be rough', most)
    return TrainingData(samplers, [source.weight for source in sources], validation, strangers, backdrops=backdrops)


def _refuse_scene_set(place: str | Path) -> None:
    """Read as an image set, its folders of scenes and of teaching photos would each pass for one thing."""
    if is_scene_set(place):
        raise FsmError(
            f"{place} is a scene set, but a finder composes its own scenes; "
            "give a folder with a subfolder of close-ups for each thing, and keep the scenes for `fsm evaluate`"
        )


def _matching(folder: Path, patterns: Sequence[str]) -> list[Photo]:
    paths = list_photos(folder)
    for pattern in patterns:
        if not any(fnmatchcase(path.name, pattern) for path in paths):
            raise FsmError(f"no photo in {folder} matches {pattern!r}; check the recipe's [rooms]")
    return [FilePhoto(path) for path in paths if any(fnmatchcase(path.name, pattern) for pattern in patterns)]
