"""Opens an image set where it lies, whatever its layout."""

import logging
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from fewshot_mobile.data.archives import folder_of_zip
from fewshot_mobile.data.imageset import ImageSet
from fewshot_mobile.data.layouts import class_folders, labelled, meta_dataset, one_hot, public_folders
from fewshot_mobile.data.listing import Listing
from fewshot_mobile.data.toys import TOYS, toy_set
from fewshot_mobile.runtime.photos.splits import ONE_HOT_TABLE
from fewshot_mobile.support.errors import FsmError

log = logging.getLogger(__name__)

READERS: tuple[Callable[[Path, Listing], ImageSet | None], ...] = (
    class_folders.read_listed_classes,
    meta_dataset.read_meta_dataset,
    labelled.read_mini_imagenet,
    public_folders.read_omniglot,
    public_folders.read_orbit,
    public_folders.read_shapenet,
    one_hot.read_one_hot,
    class_folders.read_split_folders,
    class_folders.read_class_folders,
)
"""The first that knows a folder's layout reads it."""
TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}
PICKLE_SUFFIXES = {".pkl", ".pickle", ".pt", ".pth"}


def sets_at(place: str) -> list[str]:
    """The place itself, or each source if it is the folder of a whole Meta-Dataset."""
    specs = sorted(Path(place).expanduser().glob(f"*/{meta_dataset.SPEC_FILE}"))
    return [str(spec.parent) for spec in specs] or [place]


def open_set(place: str | Path) -> ImageSet:
    """A folder, a zip of one, or a table. `toys` means the generated objects; write ./toys for a folder so named."""
    if place == TOYS:
        return toy_set()
    path = Path(place).expanduser()
    if path.is_dir():
        images = replace(_read_folder(path), name=path.resolve().name)
    elif not path.exists():
        raise FsmError(f"there is no folder {path}; check its path")
    elif path.name.lower() == ONE_HOT_TABLE:
        images = open_set(path.absolute().parent)
    elif path.suffix.lower() in TABLE_SUFFIXES:
        images = labelled.read_labelled(path)
    elif path.suffix.lower() not in PICKLE_SUFFIXES and zipfile.is_zipfile(path):
        images = replace(_read_folder(folder_of_zip(path)), name=path.stem)
    else:
        _refuse_pickles([path])
        raise FsmError(f"{path} is not an image set; give a folder, a whole zip, or a CSV of path and label")
    if not images.classes:
        _refuse_pickles(sorted(path.glob("*")))
        raise FsmError(f"{path} has 0 classes; put each class's photos in a subfolder of its own")
    return images


def warn_if_seen(images: ImageSet, backbone: str | None) -> None:
    """`backbone` is None for a model that is trained from scratch."""
    if images.from_imagenet and backbone is not None and not backbone.startswith("random:"):
        log.warning("%s comes from ImageNet, so a backbone pretrained on that has seen its test classes", images.name)


def _read_folder(root: Path) -> ImageSet:
    listing = Listing(root)
    images = next(found for read in READERS if (found := read(root, listing)))
    listing.save()
    return images


def _refuse_pickles(paths: list[Path]) -> None:
    for path in paths:
        if path.suffix.lower() in PICKLE_SUFFIXES:
            raise FsmError(f"{path} is a pickle, and loading one runs its code; use a copy of the set as image files")
