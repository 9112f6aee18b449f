"""Flat folders of photos, each with a `_classes.csv` that has a column of 0 and 1 for every class, as from Roboflow."""

import logging
import re
from pathlib import Path

from fewshot_mobile.data.imageset import ImageSet
from fewshot_mobile.data.layouts.class_folders import Part, joined_parts
from fewshot_mobile.data.listing import Listing, file_named, is_there, photos_in
from fewshot_mobile.data.tables import read_columns
from fewshot_mobile.runtime.photos.splits import ONE_HOT_TABLE, Split, splits_of
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.wording import counted

log = logging.getLogger(__name__)

LAYOUT = f"photos with a one-hot {ONE_HOT_TABLE}"
_FILE_COLUMN = "filename"
_MARK = re.compile(r"[01]([.,]0+)?")  # pandas and spreadsheets may add decimals.


def read_one_hot(root: Path, listing: Listing) -> ImageSet | None:
    """`root` is one such folder, or has one for each split."""
    folders: dict[Path, Split | None] = dict(splits_of(root, listing.subfolders).items()) or {root: None}
    tables = {folder: table for folder in folders if (table := file_named(folder, ONE_HOT_TABLE))}
    if not tables:
        return None
    for folder in sorted(folders.keys() - tables.keys()):
        log.warning("left out %s, which has no %s", folder, ONE_HOT_TABLE)
    parts = [
        Part(label, folders[folder], (photos_in(folder, names),))
        for folder, table in tables.items()
        for label, names in _files_by_label(table).items()
    ]
    return ImageSet(root.name, joined_parts(parts), LAYOUT)


def _files_by_label(table: Path) -> dict[str, list[str]]:
    labels, rows = read_columns(table.read_bytes(), _FILE_COLUMN, table)
    files: dict[str, list[str]] = {}
    unclear = []
    for file, *cells in rows:
        if wrong := [cell for cell in cells if not _MARK.fullmatch(cell)]:
            raise FsmError(f"{table} has {wrong[0]!r} for {file}; under a class there is 0 or 1")
        if not is_there(table.parent / file):
            raise FsmError(f"{table} lists {file}, which is not in {table.parent}")
        marked = [label for label, cell in zip(labels, cells, strict=True) if cell.startswith("1")]
        if len(marked) == 1:
            files.setdefault(marked[0], []).append(file)
        else:
            unclear.append(file)
    if unclear:
        message = "left out %s that %s gives no class or several, such as %s"
        log.warning(message, counted(len(unclear), "photo"), table, unclear[0])
    return {label: sorted(set(names)) for label, names in files.items()}
