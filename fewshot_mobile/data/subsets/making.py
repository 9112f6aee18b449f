"""Picks, shrinks and splits a public set's pictures, as docs/results/research.md lists them."""

import csv
import shutil
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from fewshot_mobile.data.layouts.class_folders import SPLITS_FILE
from fewshot_mobile.data.subsets import originals
from fewshot_mobile.data.subsets.originals import Picture
from fewshot_mobile.data.subsets.splitting import Splitter, at_random, by_alphabet, by_category
from fewshot_mobile.data.unpacking import fill_folder
from fewshot_mobile.runtime.photos.images import load_photo
from fewshot_mobile.support.errors import FsmError

_JPEG_QUALITY = 85


@dataclass(frozen=True)
class Subset:
    download: str
    """What the user must have unpacked."""
    read: Callable[[Path], Iterator[Picture]]
    classes: int
    photos: int
    """The most that are kept of one recording of a class."""
    split: Splitter
    short_side: int | None = None
    """With one, pictures are shrunk to it and saved as JPEG. Without, they keep their pixels."""


SUBSETS = {
    "caltech101": Subset("101_ObjectCategories.tar.gz", originals.caltech101, 99, 30, at_random(65, 14), 128),
    "cifar100": Subset("cifar-100-binary.tar.gz", originals.cifar100, 100, 40, at_random(65, 15)),
    "coil20": Subset("coil-20-proc.zip", originals.coil20, 20, 72, at_random(15, 0), 128),
    "eth80": Subset("eth80-cropped256.tgz", originals.eth80, 80, 41, by_category, 160),
    "grocery": Subset("the GroceryStoreDataset repository", originals.grocery, 81, 15, at_random(49, 12), 192),
    "mnist": Subset("the two t10k files", originals.mnist, 10, 150, at_random(0, 0)),
    "omniglot": Subset("images_background.zip and images_evaluation.zip", originals.omniglot, 1623, 20, by_alphabet),
    "quickdraw": Subset("the numpy_bitmap files", originals.quickdraw, 345, 30, at_random(225, 51)),
}


def make_subset(name: str, original: Path, out: Path) -> int:
    """Gives the number of photos. A part of an original is refused, since its classes would be split in another way."""
    if name not in SUBSETS:
        raise FsmError(f"there is no subset {name}; choose from: {', '.join(SUBSETS)}")
    subset = SUBSETS[name]
    if not original.is_dir():
        raise FsmError(f"{original} is not a folder; give the one that holds the files of {subset.download}")
    if out.exists():
        raise FsmError(f"{out} exists already; choose another --out")

    recordings = _recordings(subset, original)
    classes = {label: pictures[0] for (label, _), pictures in recordings.items()}
    if len(classes) != subset.classes:
        found = f"{original} holds {len(classes)} of the {subset.classes} classes of {name}"
        raise FsmError(f"{found}; give the folder that holds all the files of {subset.download}")
    kept = [each for pictures in recordings.values() for each in _evenly_spaced(pictures, subset.photos)]

    def fill(folder: Path) -> None:
        for picture in kept:
            _save(picture, folder / picture.label / picture.recording, subset.short_side)
        with (folder / SPLITS_FILE).open("w", newline="", encoding="utf-8") as table:
            csv.writer(table).writerows([("class", "split"), *sorted(subset.split(classes).items())])

    fill_folder(out, fill)
    return len(kept)


def _recordings(subset: Subset, original: Path) -> dict[tuple[str, str], list[Picture]]:
    try:
        pictures = list(subset.read(original))
    except (ValueError, IndexError, EOFError, OSError, zlib.error) as error:
        raise FsmError(f"cannot read {original}: {error}; download {subset.download} again") from None
    recordings = defaultdict(list)
    seen = set()
    for picture in pictures:
        if (key := (picture.label, picture.recording, picture.stem)) in seen:
            raise FsmError(f"{original} holds {picture.stem} of {picture.label} twice; give a folder with one copy")
        seen.add(key)
        recordings[picture.label, picture.recording].append(picture)
    return recordings


def _evenly_spaced(pictures: Sequence[Picture], most: int) -> list[Picture]:
    count = min(most, len(pictures))
    return [pictures[place * len(pictures) // count] for place in range(count)]


def _save(picture: Picture, folder: Path, short_side: int | None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not isinstance(picture.source, Path):
        Image.fromarray(picture.source).save(folder / f"{picture.stem}.png")
    elif short_side is None:
        shutil.copyfile(picture.source, folder / f"{picture.stem}.png")
    else:
        image = load_photo(picture.source)
        scale = min(1, short_side / min(image.size))
        size = round(scale * image.width), round(scale * image.height)
        image.resize(size, Image.Resampling.LANCZOS).save(folder / f"{picture.stem}.jpg", quality=_JPEG_QUALITY)
