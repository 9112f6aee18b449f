"""Finds the photos in a folder as a Mac, Windows or a phone left it."""

import os
import stat
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from fewshot_mobile.runtime.photos import file_kinds, shots
from fewshot_mobile.support.errors import FsmError

_VIDEO_SUFFIXES = {"mov", "mp4", "m4v", "3gp", "mkv", "webm", "avi", "mts", "m2ts", "mpg", "mpeg", "wmv"}
_SIDECAR_SUFFIXES = {"thm", "lrv", "aae", "xmp"}
_SYSTEM_NAMES = {"__macosx", "@eadir", "$recycle.bin", "system volume information", "lost+found", "lost.dir"}


def list_photos(folder: str | os.PathLike[str], *, videos: bool = False, raw_twins: bool = False) -> list[Path]:
    """Every photo at any depth, and every video if asked, in an order that is the same on all systems.

    Hidden files, sidecars and documents are left out, and so is the clip that a phone keeps beside a photo. So is
    its raw file, unless `raw_twins` is set. A file that is named like a photo is listed unopened: that is fast, and
    a damaged one is then reported by whoever reads it.
    """
    paths = list(_walk(Path(folder), videos, recurse=True, above=frozenset()))
    return paths if raw_twins else _without_raw_twins(paths)


def list_loose_photos(folder: Path, *, videos: bool = True) -> list[Path]:
    """As `list_photos`, for the folder itself."""
    return _without_raw_twins(list(_walk(folder, videos, recurse=False, above=frozenset())))


def list_subfolders(folder: str | os.PathLike[str]) -> list[Path]:
    """The folders directly inside, without hidden and system ones."""
    return [Path(entry.path) for entry in _entries(Path(folder)) if _is_folder(entry)]


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            entries = [entry for entry in found if not _is_hidden(entry)]
    except FileNotFoundError:
        raise FsmError(f"there is no folder {folder}; check its path") from None
    except OSError as error:
        raise FsmError(f"cannot read the folder {folder}: {error.strerror}") from None
    return sorted(entries, key=lambda entry: (unicodedata.normalize("NFC", entry.name), entry.name))


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    name = entry.name
    if sys.platform == "win32" and entry.stat(follow_symlinks=False).st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN:
        return True
    if name.endswith(".icloud") and not name.startswith("._"):  # stands for a file that has not been downloaded
        return shots.suffix_of(name) not in shots.PHOTO_SUFFIXES | _VIDEO_SUFFIXES
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that leads to itself
        return False


def _without_raw_twins(paths: list[Path]) -> list[Path]:
    twins = shots.raw_twins(paths)
    return [path for path in paths if path not in twins] if twins else paths


def _walk(folder: Path, videos: bool, recurse: bool, above: frozenset[Path]) -> Iterator[Path]:
    entries = [(entry, shots.suffix_of(entry.name)) for entry in _entries(folder)]
    real = folder.resolve()
    if real in above:  # a link back up the tree
        return
    stills = {shots.shot_of(entry.name) for entry, suffix in entries if videos and suffix in shots.PHOTO_SUFFIXES}
    for entry, suffix in entries:
        path = folder / entry.name
        if _is_folder(entry):
            if recurse:
                yield from _walk(path, videos, recurse, above | {real})
        elif suffix in shots.PHOTO_SUFFIXES or suffix in shots.RAW_SUFFIXES or _is_wanted(path, stills, videos):
            yield path


def _is_wanted(path: Path, stills: set[str], videos: bool) -> bool:
    """For a file that is not named like a photo. `stills` are the shots that have one in its folder."""
    suffix = shots.suffix_of(path.name)
    if suffix in _SIDECAR_SUFFIXES:
        return False
    kind = file_kinds.kind_of_file(path)
    if kind in file_kinds.VIDEO_KINDS or (kind is None and suffix in _VIDEO_SUFFIXES):
        return videos and not (shots.shot_of(path.name) in stills and _is_short_clip(path))
    return kind is not None


def _is_short_clip(path: Path) -> bool:
    """Whether it may be the moving part of a Live Photo, as opposed to a video that shares a photo's name."""
    from fewshot_mobile.runtime.photos.videos import is_live_photo

    return is_live_photo(path)
