"""Opens the sets that a recipe names, and checks their sizes before any work starts."""

import functools
import logging
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from fewshot_mobile.data.clips import clipped
from fewshot_mobile.data.episodes import Episode, EpisodeShape, Sampler, check_sizes
from fewshot_mobile.data.held_out import HeldOut, with_test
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
FEWEST_POOL_PHOTOS = 4
POOL_WHEN_ADAPTING = 320
"""In photos. A start is good already, so telling a better model from it takes more of them."""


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

    def shrunk(self, share: float) -> "Weighted":
        """With about that share of its photos, for a short run."""
        if share >= 1:
            return self
        classes = max(math.ceil(math.sqrt(share) * len(self.images.classes)), ENOUGH_TO_CALIBRATE)
        photos = max(math.ceil(math.sqrt(share) * max(each.size for each in self.images.classes)), FEWEST_POOL_PHOTOS)
        return replace(self, images=self.images.sampled(classes, photos))


@dataclass(frozen=True)
class TrainingData:
    samplers: Sequence[Sampler]
    weights: Sequence[float]
    validation: Sequence[Weighted]
    empty_rooms: Sequence[Photo]
    scenes: SceneData | None = None
    backdrops: Sequence[Photo] = ()
    held_out: Sequence[HeldOut] = ()
    to_compare: Sequence[ImageSet] = ()
    """For a run with a start: classes on which the two are compared at the end."""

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
    pools = recipe.model.validates_on_pools
    is_adapting = pools and recipe.start is not None and not recipe.model.learns_from_scenes

    def locate(name: str) -> str | Path:
        place = sets_folder / Path(name).expanduser()
        if name != TOYS and not place.exists():
            raise FsmError(f"there is no folder {place}; check --data, or give the recipe's sets with --sets FOLDER")
        return name if name == TOYS else place

    divided_here = set()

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
        divided_here.add(name)
        keep = max(recipe.episode.ways[0], 2)
        if is_adapting and not recipe.validation:
            images = with_test(images, keep)
        return images.with_validation(keep)

    rooms = recipe.rooms
    clips = recipe.episode.frames, recipe.episode.spoiled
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
            pooled = min(classes, len(whole(source.set).only("validation").classes)) or 1
            photos = photos or (POOL_WHEN_ADAPTING // pooled if is_adapting else VALIDATION_PHOTOS)
        images = styled(whole(source.set).only("validation"), source.style, strangers or backdrops, classes, photos)
        if len(images.classes) > 1 or recipe.validation:
            check_sizes(images, EpisodeShape(), "validate")
            in_clips = clipped(images, *clips, strangers or backdrops)
            validation.append(Weighted(in_clips, source.weight, source.grouped))
    to_compare = [source.images for source in validation]
    names = dict.fromkeys(source.set for source in sources)
    if recipe.start is not None and not recipe.validation:
        to_compare = [clipped(part, *clips) for name in names if (part := _to_compare(whole(name)))]
    held_out = [HeldOut.of(whole(name)) for name in names if name in divided_here]
    if not validation:
        log.warning("there are too few classes to hold any out, so validation figures are of training classes")
        validation = [Weighted(each.images.sampled(VALIDATION_CLASSES, VALIDATION_PHOTOS), 1) for each in samplers]
    elif (
        pools
        and not is_adapting
        and (most := max(len(each.images.classes) for each in validation)) < ENOUGH_TO_CALIBRATE
    ):
        log.warning('with only %d validation classes in a set, the "none of these" rule will be rough', most)
    weights = [source.weight for source in sources]
    return TrainingData(samplers, weights, validation, strangers, None, backdrops, held_out, to_compare)


def _to_compare(images: ImageSet) -> ImageSet | None:
    """Its test classes if it has enough, since the validation classes flatter the model that they chose."""
    usable = replace(images, classes=tuple(each for each in images.classes if each.size > 1))
    return next((part for part in (usable.only("test"), usable.only("validation")) if len(part.classes) > 1), None)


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
