"""All that is taught, as one value that every step of learning reads."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from PIL import Image

from fewshot_mobile.runtime.heads.protocol import NONE
from fewshot_mobile.runtime.photos import copies
from fewshot_mobile.runtime.photos.images import Pixels
from fewshot_mobile.runtime.profile.archive import DamagedProfileError
from fewshot_mobile.runtime.profile.editing import Profile
from fewshot_mobile.runtime.profile.index import PhotoRecord


@dataclass(frozen=True)
class TeachingPhoto:
    key: str
    """Stands for the photo's content, so that what has been computed from it can be kept."""
    label: int
    """Its object's place in the set's `names`, or `NONE`."""
    read: Callable[[], Image.Image]
    """Decodes the stored copy. May be called on any thread."""
    recording: str | None = None
    """The frames of one video share it."""
    just_taught_as: str | None = None
    """What advice calls a photo that has not been reviewed yet."""


@dataclass(frozen=True)
class TeachingSet:
    names: tuple[str, ...]
    photos: tuple[TeachingPhoto, ...]

    @classmethod
    def of_profile(cls, profile: Profile, just_taught: Mapping[str, str]) -> Self:
        """Objects by name and photos by hash, so that the order of teaching changes nothing.

        `just_taught` gives what advice calls each new photo, by its id. Use the set within `profile.reading()`.
        """
        objects = profile.index.taught()
        groups = [*enumerate(record["photos"] for record in objects), (NONE, profile.index.none)]
        photos = [
            TeachingPhoto(
                key=photo["sha256"],
                label=label,
                read=partial(_read_copy, profile, photo),
                recording=photo.get("recording"),
                just_taught_as=just_taught.get(photo["id"]),
            )
            for label, group in groups
            for photo in sorted(group, key=lambda each: each["sha256"])
        ]
        return cls(tuple(record["name"] for record in objects), tuple(photos))

    @classmethod
    def of_pixels(cls, photos: Iterable[Pixels], labels: Sequence[int]) -> Self:
        return cls.of_images(map(Image.fromarray, photos), labels)

    @classmethod
    def of_images(cls, photos: Iterable[Image.Image], labels: Sequence[int]) -> Self:
        """For a task that has no profile. The keys are places, so a learner must be given only one such set."""
        names = tuple(str(label) for label in range(max(labels) + 1))
        each = [
            TeachingPhoto(str(place), label, image.copy)
            for place, (image, label) in enumerate(zip(photos, labels, strict=True))
        ]
        return cls(names, tuple(each))

    @property
    def labels(self) -> list[int]:
        return [photo.label for photo in self.photos]

    @property
    def photos_of_objects(self) -> list[TeachingPhoto]:
        return [photo for photo in self.photos if photo.label != NONE]

    def select(self, places: Iterable[int]) -> "TeachingSet":
        """Only the photos at these places, which must leave each object one."""
        return TeachingSet(self.names, tuple(self.photos[place] for place in places))


def _read_copy(profile: Profile, photo: PhotoRecord) -> Image.Image:
    try:
        return copies.decode(profile.read_photo(photo))
    except ValueError as error:
        raise DamagedProfileError(profile.path, f"{photo['file']} is no photo: {error}") from None
