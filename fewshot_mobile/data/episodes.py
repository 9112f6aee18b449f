"""Draws episodes: a context set to learn from, and a target set to answer."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from fewshot_mobile.data.imageset import ImageClass, ImageSet, JoinedPhotos, Photo
from fewshot_mobile.support.errors import FsmError

Count = Annotated[int, msgspec.Meta(ge=1)]
UNEVEN_SHARE = 0.3
"""The share of episodes in which each class has its own number of context photos."""


class EpisodeShape(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `[episode]` table of a recipe. A pair is the fewest and the most."""

    ways: tuple[Count, Count] = (2, 8)
    shots: tuple[Count, Count] = (1, 6)
    targets: Count = 3
    sampler: Literal["ranges", "meta-dataset"] = "ranges"
    frames: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 1
    spoiled: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0

    def __post_init__(self) -> None:
        for name, (fewest, most) in (("ways", self.ways), ("shots", self.shots)):
            if fewest > most:
                raise ValueError(f"{name} is [{fewest}, {most}]; put the smaller number first")


META_DATASET = EpisodeShape(ways=(5, 50), shots=(1, 100), targets=10, sampler="meta-dataset")
"""The protocol of Triantafillou et al. (2020). The most `shots` is what one class may add to the context's budget."""
CONTEXT_BUDGET = 500
SUBTREE_CLASSES = 392


@dataclass(frozen=True)
class Episode:
    context: Sequence[Photo]
    context_labels: Sequence[int]
    targets: Sequence[Photo]
    target_labels: Sequence[int]
    strangers: Sequence[Photo] = ()
    """Photos of classes that are not in the context."""


def check_sizes(images: ImageSet, shape: EpisodeShape, purpose: str) -> None:
    """Refuses a set from which some episode of this shape could not be drawn."""
    ways = shape.ways[0]
    shots = shape.shots[0]
    if len(images.classes) < ways:
        raise FsmError(
            f"{images.name} has {_count(len(images.classes), 'class', 'classes')} to {purpose} on, and an episode "
            f"needs {ways}; add classes or lower --ways"
        )
    for image_class in images.classes:
        if (photos := image_class.size) <= shots:
            raise FsmError(
                f"the class {image_class.name} of {images.name} has {_count(photos, 'photo', 'photos')}, and "
                f"{_count(shots, 'shot needs', 'shots need')} {shots + 1}: one more to ask about. "
                f"Add photos{' or lower --shots' if shots > 1 else ''}."
            )


class Sampler:
    """`grouped` is the share of episodes whose classes all come from one group, where a group is large enough."""

    def __init__(self, images: ImageSet, shape: EpisodeShape, grouped: float = 0.0) -> None:
        self.images = images
        self.shape = shape
        self._grouped = grouped
        groups = defaultdict(list)
        for image_class in images.classes:
            groups[image_class.group].append(image_class)
        self._groups = [group for group in groups.values() if len(group) >= shape.ways[0]]
        by_name = {image_class.name: image_class for image_class in images.classes}
        subtrees = ([by_name[name] for name in sorted(names) if name in by_name] for names in images.subtrees)
        self._subtrees = [subtree for subtree in subtrees if shape.ways[0] <= len(subtree) <= SUBTREE_CLASSES]

    def draw(self, rng: random.Random, strangers: int = 0) -> Episode:
        shape = self.shape
        classes = list(self.images.classes)
        by_protocol = self.shape.sampler == "meta-dataset"
        whole_subtree = by_protocol and self._subtrees
        if whole_subtree or (self._groups and (by_protocol or rng.random() < self._grouped)):
            classes = rng.choice(self._subtrees if whole_subtree else self._groups)
        most = min(shape.ways[1], len(classes))
        order = rng.sample(classes, len(classes) if strangers else most)
        ways = most if whole_subtree else rng.randint(min(shape.ways[0], most), most)
        if by_protocol:
            counts, targets = meta_dataset_counts([each.size for each in order[:ways]], shape, rng)
            parts = [_divide(each, count, targets, rng) for each, count in zip(order, counts, strict=False)]
        else:
            shots = rng.randint(*shape.shots)
            uneven = rng.random() < UNEVEN_SHARE
            parts = [
                _divide(image_class, rng.randint(*shape.shots) if uneven else shots, shape.targets, rng)
                for image_class in order[:ways]
            ]
        others = JoinedPhotos(each.lazy_photos for each in order[ways:] if strangers)
        return Episode(
            [photo for context, _ in parts for photo in context],
            [label for label, (context, _) in enumerate(parts) for _ in context],
            [photo for _, targets in parts for photo in targets],
            [label for label, (_, targets) in enumerate(parts) for _ in targets],
            rng.sample(others, min(strangers, len(others))),
        )


def meta_dataset_counts(sizes: Sequence[int], shape: EpisodeShape, rng: random.Random) -> tuple[list[int], int]:
    """The context photos of each class of these sizes, and the targets of every class."""
    targets = min(shape.targets, min(sizes) // 2)
    share = 1 - rng.random()
    budget = min(sum(math.ceil(share * min(shape.shots[1], size - targets)) for size in sizes), CONTEXT_BUDGET)
    weights = [size * 2 ** rng.uniform(-1, 1) for size in sizes]
    wanted = [int(weight / sum(weights) * max(budget - len(sizes), 0)) + 1 for weight in weights]
    return [min(count, size - targets) for count, size in zip(wanted, sizes, strict=True)], targets


def _divide(image_class: ImageClass, shots: int, targets: int, rng: random.Random) -> tuple[list[Photo], list[Photo]]:
    """Context and target photos. They share no recording unless the class has only one."""
    recordings = rng.sample(image_class.recordings, len(image_class.recordings))
    rest = JoinedPhotos(image_class.target_recordings)
    if len(recordings) == 1 and not rest:
        photos = rng.sample(recordings[0], min(shots + targets, len(recordings[0])))
        cut = min(shots, len(photos) - 1)
        return photos[:cut], photos[cut:]
    taken: list[Sequence[Photo]] = []
    while sum(map(len, taken)) < shots and len(recordings) > (0 if rest else 1):
        taken.append(recordings.pop())
    context = JoinedPhotos(taken)
    rest = rest or JoinedPhotos(recordings)
    return rng.sample(context, min(shots, len(context))), rng.sample(rest, min(targets, len(rest)))


def _count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"
