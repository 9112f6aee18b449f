"""Tells the folders of a set's splits from those of objects, so that a split is never taught or trained as a class."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

Split = Literal["train", "validation", "test"]
SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
ONE_HOT_TABLE = "_classes.csv"  # as Roboflow names it

_FILLER = re.compile(r"[ _-]?(set|data|images)$")


def split_named(name: str) -> Split | None:
    return SPLIT_NAMES.get(_FILLER.sub("", name.strip().lower()))


def splits_of(root: Path, subfolders: Callable[[Path], list[Path]]) -> dict[Path, Split]:
    """Its split folders, or none if its subfolders are objects. A toy train and a test kit are objects."""
    folders = subfolders(root)
    parts = {folder: split for folder in folders if (split := split_named(folder.name))}
    are_alone = len(parts) == len(folders)
    have_classes = any(subfolders(part) or (part / ONE_HOT_TABLE).is_file() for part in parts)
    if len(parts) > 1:
        return parts if are_alone or have_classes or "validation" in parts.values() else {}
    return parts if are_alone and have_classes else {}
