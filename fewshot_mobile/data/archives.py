"""Unpacks an image set from a zip, which may be a stranger's."""

import shutil
import zipfile
import zlib
from pathlib import Path

from fewshot_mobile.data.layouts.public_folders import OMNIGLOT_SPLITS
from fewshot_mobile.data.unpacking import unpacked
from fewshot_mobile.runtime.photos.folders import list_subfolders
from fewshot_mobile.runtime.photos.splits import split_named
from fewshot_mobile.support.documents import stays_inside
from fewshot_mobile.support.errors import FsmError

MOST_FILES = 5_000_000
MOST_GROWTH = 100
ALWAYS_ALLOWED_BYTES = 64 << 20


def unpacked_zip(path: Path) -> Path:
    try:
        return unpacked(path, lambda folder: _extract(path, folder))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, FileExistsError) as error:
        raise FsmError(f"cannot unpack {path}: {error}; unpack it yourself and give the folder") from None


def folder_of_zip(path: Path) -> Path:
    """The set's folder, below any folders that only wrap it."""
    folder = unpacked_zip(path)
    while len(inner := list_subfolders(folder)) == 1 and inner[0].name.lower() not in OMNIGLOT_SPLITS:
        if split_named(inner[0].name) or any(folder.glob("[!.]*.[cC][sS][vV]")):
            break
        folder = inner[0]
    return folder


def _extract(path: Path, folder: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        size = sum(entry.file_size for entry in entries)
        if len(entries) > MOST_FILES or size > max(MOST_GROWTH * path.stat().st_size, ALWAYS_ALLOWED_BYTES):
            raise ValueError(f"its {len(entries):,} files would grow to {size:,} bytes, which photos do not")
        if size > shutil.disk_usage(folder).free:
            raise FsmError(f"unpacking {path} needs {size / 1e9:.1f} GB, more than is free at {folder.parent}")
        names = [_name(entry) for entry in entries]
        if outside := [name for name in names if not stays_inside(name.replace(":", "_"))]:
            raise ValueError(f"its path {outside[0]!r} leaves the folder")
        for entry, name in zip(entries, names, strict=True):
            target = folder / name.replace(":", "_")
            target.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as source, target.open("xb") as file:  # A link becomes a plain file.
                shutil.copyfileobj(source, file)


def _name(entry: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 without saying so, and old Windows tools write backslashes."""
    try:
        name = entry.filename if entry.flag_bits & 0x800 else entry.filename.encode("cp437").decode()
    except UnicodeError:
        name = entry.filename
    return name.replace("\\", "/").removeprefix("./")
