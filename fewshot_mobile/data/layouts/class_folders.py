"""`<class>/<photo or video>` and `<class>/<recording>/<photo>`, split by a `splits.csv` or by split folders."""

import functools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fewshot_mobile.data.imageset import SPLIT_NAMES, ImageClass, ImageSet, Photo, Split
from fewshot_mobile.data.listing import Listing, file_named
from fewshot_mobile.data.tables import read_table
from fewshot_mobile.runtime.photos.splits import ONE_HOT_TABLE, split_named, splits_of
from fewshot_mobile.runtime.profile.names import as_seen, one_spelling
from fewshot_mobile.support.documents import stays_inside
from fewshot_mobile.support.errors import FsmError

log = logging.getLogger(__name__)

SPLITS_FILE = "splits.csv"
LAYOUT = "class folders"


@dataclass(frozen=True)
class Part:
    """What one folder holds of a class."""

    label: str
    split: Split | None
    recordings: tuple[Sequence[Photo], ...]


def read_listed_classes(root: Path, listing: Listing) -> ImageSet | None:
    """The classes are the folders that `splits.csv` names. A folder above them is their group."""
    if (path := file_named(root, SPLITS_FILE)) is None:
        return None
    splits: dict[str, Split] = {}
    for written, word in read_table(path.read_bytes(), ("class", "split"), path):
        name = "/".join(map(as_seen, written.replace("\\", "/").strip("/").split("/")))
        if not stays_inside(name):
            raise FsmError(f"{path} names {written!r}, which is not a folder inside {root}")
        assign(splits, name, word, path)

    @functools.cache
    def inside(folder: Path) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for each in listing.subfolders(folder):
            found.setdefault(as_seen(each.name), []).append(each)
        return found

    classes = []
    for name, split in sorted(splits.items()):
        folders = [root]
        for step in name.split("/"):
            folders = [each for folder in folders for each in inside(folder).get(step, [])]
        recordings = sum(map(listing.recordings, folders or [root / name]), ())
        classes.append(ImageClass(name, recordings, split, group=name.rpartition("/")[0]))
    return ImageSet(root.name, tuple(classes), LAYOUT)


def read_split_folders(root: Path, listing: Listing) -> ImageSet | None:
    """`<split>/<class>`."""
    splits = splits_of(root, listing.subfolders)
    if not splits:
        return None
    parts = [
        Part(folder.name, split, listing.recordings(folder))
        for above, split in splits.items()
        for folder in listing.subfolders(above)
    ]
    if not parts:
        raise FsmError(
            f"{root} is divided into splits ({', '.join(each.name for each in splits)}) that have no class folders "
            f"and no {ONE_HOT_TABLE}; put each class's photos in a subfolder, or give a CSV of path and label"
        )
    for folder in listing.subfolders(root):
        if folder not in splits:
            log.warning("left out %s, which is not a split", folder)
        elif not listing.subfolders(folder):
            log.warning("left out %s, which has no class folders", folder)
    return ImageSet(root.name, joined_parts(parts), f"{LAYOUT} in split folders")


def read_class_folders(root: Path, listing: Listing) -> ImageSet:
    parts = [Part(folder.name, None, listing.recordings(folder)) for folder in listing.subfolders(root)]
    return ImageSet(root.name, joined_parts(parts), LAYOUT)


def joined_parts(parts: Sequence[Part]) -> tuple[ImageClass, ...]:
    """A class for each label. If any is in several splits, those are only its recordings, and no class has a split."""
    names = one_spelling(part.label for part in parts)
    found: dict[str, list[Part]] = {}
    for part in parts:
        found.setdefault(names[part.label], []).append(part)
    disjoint = all(part.split == own[0].split for own in found.values() for part in own)
    return tuple(
        ImageClass(name, sum((part.recordings for part in own), ()), own[0].split if disjoint else None)
        for name, own in sorted(found.items())
    )


def split_folders(root: Path, listing: Listing) -> dict[Path, Split]:
    return {each: split for each in listing.subfolders(root) if (split := split_named(each.name))}


def assign(splits: dict[str, Split], name: str, word: str, where: Path) -> None:
    split = SPLIT_NAMES.get(word.lower())
    if split is None:
        raise FsmError(f"{where} puts {name} in {word!r}; a split is train, validation or test")
    if splits.setdefault(name, split) != split:
        raise FsmError(f"{where} puts {name} in both {splits[name]} and {split}; a class belongs to one split")
