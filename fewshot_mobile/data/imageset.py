"""Classes of photos, each in one split. Nothing here opens a photo until it is asked to."""

import bisect
import itertools
import random
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from PIL import Image

from fewshot_mobile.runtime.photos import splits
from fewshot_mobile.runtime.photos.images import load_photo
from fewshot_mobile.support.errors import FsmError

Split = splits.Split
SPLIT_NAMES = splits.SPLIT_NAMES
VALIDATION_SHARE = 0.2


class Photo(Hashable, Protocol):
    """A picture that can be made on demand, and is the same every time."""

    def key(self) -> str:
        """Changes whenever the picture does, so that a cache can go by it."""

    def open(self, at_least: int) -> Image.Image:
        """The upright RGB picture, perhaps reduced to a short side of `at_least`."""


@dataclass(frozen=True, slots=True)
class FilePhoto:
    path: Path

    def key(self) -> str:
        try:
            status = self.path.stat()
        except OSError as error:
            raise FsmError(f"cannot read {self.path}: {error.strerror}") from None
        return f"{self.path.absolute()} {status.st_size} {status.st_mtime_ns}"

    def open(self, at_least: int) -> Image.Image:
        return load_photo(self.path, at_least)

    def __str__(self) -> str:
        return str(self.path)


class LazyPhotos(Sequence[Photo]):
    """Makes each photo when it is asked for, so that a set of a million opens at once."""

    def __init__(self, make: Callable[[Any], Photo], items: Sequence[Any]) -> None:
        self._make = make
        self._items = items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, place: Any) -> Any:
        item = self._items[place]
        return LazyPhotos(self._make, item) if isinstance(place, slice) else self._make(item)


class JoinedPhotos(Sequence[Photo]):
    """Several runs of photos as one. None is made until it is asked for."""

    def __init__(self, parts: Iterable[Sequence[Photo]]) -> None:
        self._parts = tuple(parts)
        self._starts = [0, *itertools.accumulate(map(len, self._parts))]

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[Photo]:
        return itertools.chain.from_iterable(self._parts)

    def __getitem__(self, place: Any) -> Any:
        places = range(len(self))[place]
        if isinstance(places, range):
            return [self[each] for each in places]
        part = self.part_at(places)
        return self._parts[part][places - self._starts[part]]

    def part_at(self, place: int) -> int:
        return bisect.bisect_right(self._starts, place) - 1


@dataclass(frozen=True)
class ImageClass:
    name: str
    recordings: tuple[Sequence[Photo], ...]
    """Photos that may be nearly identical, such as one video's frames, share a recording."""
    split: Split | None = None
    group: str = ""
    """Classes of one group are alike, as an alphabet's letters are."""
    target_recordings: tuple[Sequence[Photo], ...] = ()
    """If there are any, targets come only from these, and context only from `recordings`."""

    @property
    def photos(self) -> list[Photo]:
        return list(self.lazy_photos)

    @property
    def lazy_photos(self) -> Sequence[Photo]:
        """For drawing a few from a class that may hold very many."""
        return JoinedPhotos(self.recordings + self.target_recordings)

    @property
    def size(self) -> int:
        return sum(map(len, self.recordings + self.target_recordings))

    def thinned(self, photos: int) -> "ImageClass":
        """At most so many photos, evenly spaced through every recording."""
        targets = _thinned(self.target_recordings, max(photos // 2, 1))
        context = _thinned(self.recordings, max(photos - sum(map(len, targets)), 1))
        return replace(self, recordings=context, target_recordings=targets)


def _thinned(recordings: tuple[Sequence[Photo], ...], photos: int) -> tuple[Sequence[Photo], ...]:
    joined = JoinedPhotos(recordings)
    if len(joined) <= photos:
        return recordings
    kept: dict[int, list[Photo]] = {}
    for step in range(photos):
        place = step * len(joined) // photos
        kept.setdefault(joined.part_at(place), []).append(joined[place])
    return tuple(map(tuple, kept.values()))


@dataclass(frozen=True)
class ImageSet:
    name: str
    classes: tuple[ImageClass, ...]
    layout: str = ""
    subtrees: tuple[frozenset[str], ...] = ()
    """For a set with a hierarchy, the names of the classes under each node."""
    from_imagenet: bool = False
    """Whether a backbone that was pretrained on ImageNet has seen these classes."""

    @property
    def is_split(self) -> bool:
        return any(image_class.split for image_class in self.classes)

    def only(self, split: Split) -> "ImageSet":
        return replace(self, classes=tuple(each for each in self.classes if each.split == split))

    def sampled(self, classes: int | None, photos: int | None) -> "ImageSet":
        """A part of the set that is the same on every run."""
        kept = list(self.classes)
        if classes is not None and classes < len(kept):
            kept = [kept[place] for place in sorted(random.Random(0).sample(range(len(kept)), classes))]
        return replace(self, classes=tuple(each.thinned(photos) if photos else each for each in kept))

    def with_validation(self, keep: int) -> "ImageSet":
        """If there is no validation split, moves some training classes to one, leaving at least `keep`.

        Classes with no split count as training classes.
        """
        classes = [replace(each, split=each.split or "train") for each in self.classes]
        training = [place for place, each in enumerate(classes) if each.split == "train"]
        count = min(max(round(VALIDATION_SHARE * len(training)), 2), len(training) - keep)
        if count >= 2 and not self.only("validation").classes:
            for place in random.Random(0).sample(training, count):
                classes[place] = replace(classes[place], split="validation")
        return replace(self, classes=tuple(classes))
