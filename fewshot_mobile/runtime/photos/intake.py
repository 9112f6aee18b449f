"""Turns what a user points at (photos, videos, folders) into copies for a profile."""

import hashlib
import logging
import os
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from fewshot_mobile.runtime.coaching import quality
from fewshot_mobile.runtime.photos import copies, folders, shots, splits, videos
from fewshot_mobile.runtime.photos.images import Decoded, PhotoSource, Pixels, decode_photo, prepare
from fewshot_mobile.runtime.profile.names import clean_name, one_spelling
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.wording import counted

log = logging.getLogger(__name__)

Photos = PhotoSource | Iterable[PhotoSource]


@dataclass(frozen=True)
class Source:
    """One photo or video, and what messages call it."""

    photo: PhotoSource
    label: str


@dataclass(frozen=True)
class Copy:
    data: bytes
    key: str  # the hash of the data, as a profile records it
    size: tuple[int, int]
    pixels: Pixels  # the decoded copy as the graphs take it
    look: quality.Look


def sources_of(photos: Photos) -> list[Source]:
    """Folders are replaced by the photos and videos in them. A raw file that comes with its photo is passed over."""
    sources = _listed(photos)
    twins = _noted_raw_twins(sources)
    return [source for source in sources if _path_of(source) not in twins]


def _listed(photos: Photos) -> list[Source]:
    is_one = isinstance(photos, str | os.PathLike | bytes | Image.Image)
    is_one = is_one or (isinstance(photos, np.ndarray) and photos.ndim != 4)
    sources = []
    each = cast("Iterable[PhotoSource]", [photos] if is_one or not isinstance(photos, Iterable) else photos)
    for place, photo in enumerate(each, 1):
        if not isinstance(photo, str | os.PathLike):
            sources.append(Source(photo, f"photo {place}"))
        elif not os.fspath(photo) or not Path(photo).is_dir():
            sources.append(Source(photo, os.fspath(photo)))
        elif found := folders.list_photos(photo, videos=True, raw_twins=True):
            sources += [Source(path, str(path)) for path in found]
        else:
            raise FsmError(f"the folder {photo} has no photos or videos; put some in, or leave it out")
    return sources


def _path_of(source: Source) -> Path | None:
    return Path(source.photo) if isinstance(source.photo, str | os.PathLike) else None


def _noted_raw_twins(sources: Iterable[Source]) -> set[Path]:
    twins = shots.raw_twins([path for source in sources if (path := _path_of(source))])
    if twins:
        message = "Passed over %s, such as %s, for the photo of the same shot."
        log.info(message, counted(len(twins), "raw file"), min(twins))
    return twins


def check_folder_of_objects(folder: Path) -> None:
    """Refuses what is often taken for such a folder: a zip of one, and a set that is divided into splits."""
    if folder.is_file() and zipfile.is_zipfile(folder):
        raise FsmError(f"{folder} is a zip; unpack it, and teach the folder")
    parts = splits.splits_of(folder, folders.list_subfolders)
    if not parts:
        return
    first = next((part for part, split in parts.items() if split == "train"), min(parts))
    if folders.list_subfolders(first):
        remedy = f"teach the one that you want, such as {first}"
    else:
        remedy = "put each object's photos in a subfolder named for it, or teach one folder as an object with --name"
    names = ", ".join(part.name for part in parts)
    raise FsmError(f"{folder} is divided into splits ({names}), which are not objects; {remedy}")


def objects_in(folder: str | os.PathLike[str]) -> dict[str, list[Source]]:
    """One object for each subfolder. Subfolders whose names look the same are one."""
    check_folder_of_objects(Path(folder))
    subfolders, loose = folders.list_subfolders(folder), folders.list_loose_photos(Path(folder))
    if loose:
        raise FsmError(
            f"{folder} has {counted(len(loose), 'photo')} in no object's subfolder, such as {loose[0].name}; "
            "put each photo in a subfolder named for its object, or teach the folder as one object with --name"
        )
    if not subfolders:
        raise FsmError(f"{folder} has no photos; it needs one subfolder of photos for each object")
    objects: dict[str, list[Source]] = {}
    spellings = one_spelling(subfolder.name for subfolder in subfolders)
    for subfolder in subfolders:
        try:
            name = clean_name(spellings[subfolder.name])
        except FsmError as error:
            raise FsmError(f"cannot teach the folder {subfolder}: {error}") from None
        objects.setdefault(name, []).extend(_listed(subfolder))
    twins = _noted_raw_twins(source for sources in objects.values() for source in sources)
    return {name: [each for each in sources if _path_of(each) not in twins] for name, sources in objects.items()}


def copies_of(source: Source, size: int) -> list[Copy]:
    """One copy of a photo, or several of a video."""
    made = []
    for still in _stills(source):
        image = copies.shrink(still.image, still.size)
        data = copies.encode(image)
        # From the decoded copy, so that learning from the profile later gives exactly the same.
        stored = copies.decode(data)
        pixels = prepare(stored, size)
        seen = Image.fromarray(pixels) if quality.SIDE == size <= min(image.size) else stored  # saves a resize
        made.append(Copy(data, hashlib.sha256(data).hexdigest(), image.size, pixels, quality.measure(seen)))
    return made


def frames_of(photo: PhotoSource | Decoded | list[Decoded]) -> list[Decoded]:
    """A photo to recognise, or the frames of a video, sharpest first."""
    if isinstance(photo, list):
        return photo
    return [photo] if isinstance(photo, Decoded) else _stills(Source(photo, "the photo"))


def _stills(source: Source) -> list[Decoded]:
    if isinstance(source.photo, str | os.PathLike) and is_video(source):
        return videos.read_frames(Path(source.photo), copies.SHORT_SIDE)
    return [decode_photo(source.photo, copies.SHORT_SIDE, source.label)]


def is_video(source: Source) -> bool:
    return isinstance(source.photo, str | os.PathLike) and videos.is_video(Path(source.photo))
