"""Public sets that are trees of folders: ORBIT, Omniglot and the ShapeNet renders."""

import logging
import random
from collections.abc import Sequence
from pathlib import Path

import msgspec

from fewshot_mobile.data.imageset import ImageClass, ImageSet, Photo, Split
from fewshot_mobile.data.layouts.class_folders import split_folders
from fewshot_mobile.data.listing import Listing, photos_in
from fewshot_mobile.support.errors import FsmError

log = logging.getLogger(__name__)

ORBIT = "ORBIT"
ORBIT_ANNOTATIONS = "orbit_extra_annotations.zip"
SHAPENET = "ShapeNet renders"
OMNIGLOT_SPLITS: dict[str, Split] = {"images_background": "train", "images_evaluation": "test"}
SHAPENET_VIEWS = [f"{view:02}.png" for view in range(36)]


class _Annotation(msgspec.Struct):
    object_not_present_issue: bool = False


def read_orbit(root: Path, listing: Listing) -> ImageSet | None:
    """A class is one user's object. Clean videos are its context, and clutter frames that show it are its targets."""
    objects = [
        (split, folder)
        for part, split in split_folders(root, listing).items()
        for user in listing.subfolders(part)
        for folder in listing.subfolders(user)
    ]
    if not objects or not any((folder / "clean").is_dir() for _, folder in objects):
        return None

    unannotated: list[Path] = []

    def shown(video: Path) -> Sequence[Photo]:
        notes = root / "annotations" / video.parents[3].name / f"{video.name}.json"
        absent: set[str] = set()
        if notes.is_file():
            absent = set(listing.remember(notes, _absent_frames))
        else:
            unannotated.append(notes)
        return photos_in(video, [name for name in listing.names(video) if name not in absent])

    classes = []
    for split, folder in objects:
        clutter = listing.subfolders(folder / "clutter") if (folder / "clutter").is_dir() else []
        name = f"{folder.parent.name}/{folder.name}"
        targets = tuple(filter(None, map(shown, clutter)))
        if not (clean := listing.recordings(folder / "clean")):
            raise FsmError(f"{folder / 'clean'} has no frames; unpack ORBIT again")
        classes.append(ImageClass(name, clean, split, folder.parent.name, targets))
    if unannotated:
        _warn_of(unannotated)
    return ImageSet(root.name, tuple(classes), ORBIT)


def read_omniglot(root: Path, listing: Listing) -> ImageSet | None:
    classes = [
        ImageClass(f"{alphabet.name}/{character.name}", listing.recordings(character), split, alphabet.name)
        for part, split in OMNIGLOT_SPLITS.items()
        if (root / part).is_dir()
        for alphabet in listing.subfolders(root / part)
        for character in listing.subfolders(alphabet)
    ]
    return ImageSet(root.name, tuple(classes), "Omniglot") if classes else None


def read_shapenet(root: Path, listing: Listing) -> ImageSet | None:
    """A class is one item, whose view i is at 10 i degrees. Each synset's items are split 70, 10 and 20 in 100."""
    synsets = [listing.subfolders(synset) for synset in listing.subfolders(root)[:1]]
    if not synsets or not synsets[0] or listing.names(synsets[0][0]) != SHAPENET_VIEWS:
        return None
    classes = []
    for synset in listing.subfolders(root):
        items = listing.subfolders(synset)
        for item, rank in zip(items, random.Random(0).sample(range(len(items)), len(items)), strict=True):
            split = _shapenet_split(rank, len(items))
            classes.append(ImageClass(f"{synset.name}/{item.name}", listing.recordings(item), split, synset.name))
    return ImageSet(root.name, tuple(classes), SHAPENET)


def _shapenet_split(rank: int, items: int) -> Split:
    if rank < 0.7 * items:
        return "train"
    return "validation" if rank < 0.8 * items else "test"


def _warn_of(missing: Sequence[Path]) -> None:
    log.warning(
        "ORBIT's annotations are missing for %d of its clutter videos, so frames without the object are asked about "
        "and accuracy comes out too low. Unpack %s, from the data folder of ORBIT's code, so that %s exists",
        len(missing),
        ORBIT_ANNOTATIONS,
        missing[0],
    )


def _absent_frames(path: Path) -> list[str]:
    try:
        frames = msgspec.json.decode(path.read_bytes(), type=dict[str, _Annotation])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise FsmError(f"{path} is not an ORBIT annotation file: {error}") from None
    return [name for name, frame in frames.items() if frame.object_not_present_issue]
