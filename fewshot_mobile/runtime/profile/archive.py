"""The zip around a profile: reads it without trusting it, and writes it with no trace of when or where."""

import contextlib
import copy
import hashlib
import io
import os
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from fewshot_mobile.runtime.profile.index import INDEX_ENTRY, Index, PhotoRecord
from fewshot_mobile.support import limits
from fewshot_mobile.support.documents import stays_inside
from fewshot_mobile.support.errors import FsmError, LimitError

# What zipfile raises for a damaged file. RuntimeError covers encryption and unknown methods.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OverflowError, RuntimeError, ValueError)

_DIRECTORY_BYTES = 16 << 20  # about four times what a full profile needs
_PIECE_BYTES = 1 << 20
_NARROW_BYTES = (1 << 31) - 1  # the most that zipfile writes without Zip64


class DamagedProfileError(FsmError):
    def __init__(self, path: Path, reason: object) -> None:
        super().__init__(
            f"{path} is damaged or is not a profile: {reason}. It has been left as it is. "
            f'To save the photos that remain, run: fsm recover --profile "{path}"'
        )


def past_a_limit(path: Path, reason: object) -> LimitError:
    return LimitError(f"cannot open {path}: {reason}. It has been left as it is.")


@dataclass(frozen=True)
class Packed:
    """A deflated entry as it lies in its zip."""

    info: zipfile.ZipInfo
    pieces: Iterable[bytes]


class _GuardedFile(io.BufferedReader):
    """zipfile goes wherever a file points, and reads a directory of any size in one piece."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > _DIRECTORY_BYTES:
            raise ValueError("its zip directory is too large")
        return super().read(size)

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        if whence == os.SEEK_SET and not 0 <= offset <= 2 * limits.PROFILE_BYTES:
            raise ValueError("its zip directory points outside the file")
        return super().seek(offset, whence)


class Archive:
    """An open profile. Entries are read on demand, and each is checked as it is read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.exists() and not path.is_file():
            raise FsmError(f"{path} is not a file; a profile is one file, such as {path / 'things.fsm'}")
        self._file = _GuardedFile(io.FileIO(path))
        try:
            with self._reporting_damage():
                self._zip = zipfile.ZipFile(self._file)
                self.sizes = _checked_sizes(self._zip.infolist())
            self.index_text = self.read(INDEX_ENTRY, limits.JSON_BYTES)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    def read_index(self) -> Index:
        with self._reporting_damage():
            index = Index.parse(self.index_text, self.path)
            for photo in index.photos():
                self._check_size(photo["file"], limits.COPY_BYTES)
        return index

    def read(self, name: str, limit: int) -> bytes:
        with self._reporting_damage():
            self._check_size(name, limit)
        return b"".join(self._pieces(name))

    def read_photo(self, photo: PhotoRecord) -> bytes:
        data = self.read(photo["file"], limits.COPY_BYTES)
        if hashlib.sha256(data).hexdigest() != photo["sha256"]:
            raise DamagedProfileError(self.path, f"{photo['file']} does not match its hash")
        return data

    def grows_too_much(self, name: str) -> bool:
        """Whether a small file would fill the memory or the disk, if such entries were unpacked."""
        return name in self.sizes and self.sizes[name] > limits.ENTRY_GROWTH * self._zip.getinfo(name).compress_size

    def carried(self, name: str) -> Iterable[bytes] | Packed:
        """An entry to be written to the next version of the file."""
        if not self.grows_too_much(name):
            return self._pieces(name)
        info = self._zip.getinfo(name)
        # zipfile has no call for the packed bytes, but gives them for a stored entry with no checksum.
        as_stored = copy.copy(info)
        as_stored.compress_type, as_stored.file_size = zipfile.ZIP_STORED, info.compress_size
        del as_stored.CRC
        return Packed(info, self._pieces(as_stored))

    def _pieces(self, name: str | zipfile.ZipInfo) -> Iterator[bytes]:
        with self._reporting_damage(), self._zip.open(name) as entry:
            while piece := entry.read(_PIECE_BYTES):
                yield piece

    def _check_size(self, name: str, limit: int) -> None:
        if name not in self.sizes:
            raise ValueError(f"{name} is missing")
        if self.sizes[name] > limit:
            raise LimitError(f"{name} is past the limit of {limit >> 20} MiB")

    @contextlib.contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except LimitError as error:
            raise past_a_limit(self.path, error) from None
        except ZIP_ERRORS as error:
            raise DamagedProfileError(self.path, str(error) or "it is cut short") from None


def _checked_sizes(entries: list[zipfile.ZipInfo]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for entry in entries:
        if entry.filename.endswith("/") and not entry.file_size:
            continue
        if not stays_inside(entry.orig_filename):
            raise ValueError(f"the path {entry.orig_filename!r} leaves the profile")
        if entry.filename in sizes:
            raise ValueError(f"it holds {entry.filename} twice")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{entry.filename} is compressed in an unknown way")
        if entry.compress_type == zipfile.ZIP_STORED and entry.compress_size != entry.file_size:
            raise ValueError(f"{entry.filename} has two sizes")
        sizes[entry.filename] = entry.file_size
    if sum(sizes.values()) > limits.PROFILE_BYTES:
        raise LimitError(f"it unpacks to more than the limit of {limits.PROFILE_BYTES >> 30} GiB")
    return sizes


def write_entries(file: BinaryIO, entries: Iterable[tuple[str, Iterable[bytes] | Packed]]) -> None:
    """Writes each entry's pieces, stored unless they come packed, under the zip format's earliest date."""
    total = 0
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in entries:
            info = zipfile.ZipInfo(name)
            info.create_system = 3
            if isinstance(content, Packed):
                total = _checked_total(total + content.info.file_size)
                _write_packed(archive, file, info, content)
                continue
            with archive.open(info, "w") as entry:
                for piece in content:
                    total = _checked_total(total + len(piece))
                    entry.write(piece)


def _checked_total(size: int) -> int:
    if size > limits.PROFILE_BYTES:
        raise FsmError(f"the profile would pass its limit of {limits.PROFILE_BYTES >> 30} GiB; teach fewer photos")
    return size


def _write_packed(archive: zipfile.ZipFile, file: BinaryIO, info: zipfile.ZipInfo, packed: Packed) -> None:
    """As if it were stored. Its header is then put right, and the directory is written from `info` too."""
    is_wide = packed.info.file_size > _NARROW_BYTES
    with archive.open(info, "w", force_zip64=is_wide) as entry:
        entry.writelines(packed.pieces)
    info.compress_type, info.file_size, info.CRC = zipfile.ZIP_DEFLATED, packed.info.file_size, packed.info.CRC
    end = file.tell()
    file.seek(info.header_offset)
    file.write(info.FileHeader(is_wide))
    file.seek(end)
