"""Remembers what was found in each folder and file of a set, so that a large one opens quickly the second time."""

import contextlib
import hashlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from fewshot_mobile._version import __version__
from fewshot_mobile.data.frames import frames_of
from fewshot_mobile.data.imageset import FilePhoto, LazyPhotos, Photo
from fewshot_mobile.runtime.photos.folders import list_loose_photos, list_subfolders
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.user_folders import cache_folder

Value = TypeVar("Value")

_SETTLED_NS = 2_000_000_000  # A change within a clock's tick of the last would go unseen.
_DEEPEST = 16
_RULES = 2  # Raise it when a change in the code alters what a folder is found to hold.


class Listing:
    def __init__(self, root: Path) -> None:
        key = f"{__version__} {_RULES} {root.resolve()}"
        name = hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest()[:32]
        self._path = cache_folder() / "listings" / name
        self._changed = False
        self._known: dict[str, tuple[int, int, Any]] = {}
        with contextlib.suppress(OSError, msgspec.DecodeError):
            self._known = msgspec.json.decode(self._path.read_bytes(), type=dict[str, tuple[int, int, Any]])

    def remember(self, path: Path, read: Callable[[Path], Value]) -> Value:
        """`read(path)`, which must give plain JSON values, unless it is known and the path has not changed since."""
        try:
            status = path.stat()
            key = str(path.absolute())
        except FileNotFoundError:
            raise FsmError(f"there is no {'file' if path.suffix else 'folder'} {path}; check its path") from None
        except OSError as error:
            raise FsmError(f"cannot read {path}: {error.strerror}") from None
        if (known := self._known.get(key)) and known[:2] == (status.st_mtime_ns, status.st_size):
            value: Value = known[2]
            return value
        value = read(path)
        if time.time_ns() - status.st_mtime_ns > _SETTLED_NS:
            self._known[key] = (status.st_mtime_ns, status.st_size, value)
            self._changed = True
        return value

    def subfolders(self, folder: Path) -> list[Path]:
        return [folder / name for name in self.remember(folder, _read_folder)[0]]

    def names(self, folder: Path) -> list[str]:
        """Of the photos that lie in the folder itself."""
        return self.remember(folder, _read_folder)[1]

    def recordings(self, folder: Path) -> tuple[Sequence[Photo], ...]:
        """At any depth: the photos of each folder, and the frames of each video."""
        return tuple(self._recordings(folder, 0))

    def _recordings(self, folder: Path, depth: int) -> Iterator[Sequence[Photo]]:
        subfolders, photos, videos = self.remember(folder, _read_folder)
        if photos:
            yield photos_in(folder, photos)
        yield from (frames_of(folder / name) for name in videos)
        for inner in (folder / name for name in subfolders if depth < _DEEPEST):
            if not (inner.is_symlink() and folder.resolve().is_relative_to(inner.resolve())):
                yield from self._recordings(inner, depth + 1)

    def save(self) -> None:
        """Failing costs only time. A file cut short, or a name that is not Unicode, is simply listed again."""
        with contextlib.suppress(OSError, UnicodeError):
            if self._changed:
                self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._path.write_bytes(msgspec.json.encode(self._known))


def file_named(folder: Path, name: str) -> Path | None:
    """In any letter case, as on the Mac or the PC that the set may come from."""
    if (folder / name).is_file():
        return folder / name
    either_case = "".join(f"[{letter.lower()}{letter.upper()}]" for letter in name)
    return min((path for path in folder.glob(either_case) if path.is_file()), default=None)


def is_there(file: Path) -> bool:
    """For a path that a table gives. `Path.is_file` raises for one that is too long."""
    return os.path.isfile(file)  # noqa: PTH113


def photos_in(folder: Path, names: Sequence[str]) -> Sequence[Photo]:
    return LazyPhotos(lambda name: FilePhoto(folder / name), names)


def _read_folder(folder: Path) -> list[list[str]]:
    """The names of its subfolders, its photos and its videos."""
    photos = [path.name for path in list_loose_photos(folder, videos=False)]
    known = set(photos)
    videos = [path.name for path in list_loose_photos(folder) if path.name not in known]
    return [[path.name for path in list_subfolders(folder)], photos, videos]
