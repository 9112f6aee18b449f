"""Reads images from TFRecord files, with no TensorFlow. No file is held open.

A record is a length, its checksum, a `tf.train.Example`, and that one's checksum.
"""

import itertools
import math
import struct
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet
from PIL import Image

from fewshot_mobile.data.imageset import FilePhoto, Photo
from fewshot_mobile.data.listing import Listing
from fewshot_mobile.runtime.photos.images import decode_photo
from fewshot_mobile.support.errors import FsmError

LARGEST_RECORD = 256 << 20
MOST_MARKS = 8192
"""Of a larger file's records, only every so many have their place remembered. The others are reached from those."""
_HEADER = struct.Struct("<QI")
_FOOTER = struct.Struct("<I")


@dataclass(frozen=True, slots=True)
class RecordPhoto:
    path: Path
    offset: int

    def key(self) -> str:
        return f"{FilePhoto(self.path).key()} {self.offset}"

    def open(self, at_least: int) -> Image.Image:
        return decode_photo(self.read(), at_least, str(self)).image

    def read(self) -> bytes:
        """The image's file."""
        with self.path.open("rb") as file:
            file.seek(self.offset)
            length = _length(file.read(_HEADER.size), self)
            example = file.read(length)
            footer = file.read(_FOOTER.size)
        if footer != _FOOTER.pack(_checksum(example)):
            raise _damaged(self, "its checksum is wrong")
        try:
            return image_of(example)
        except (DecodeError, IndexError):
            raise _damaged(self, "it holds no image") from None

    def __str__(self) -> str:
        return f"the record at byte {self.offset} of {self.path}"


class RecordPhotos(Sequence[Photo]):
    """The records of one file."""

    def __init__(self, path: Path, listing: Listing) -> None:
        self._path = path
        self._count, self._marks = listing.remember(path, _marked)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Photo]:
        offsets = self._marks if len(self._marks) == self._count else record_offsets(self._path)
        return (RecordPhoto(self._path, offset) for offset in offsets)

    def __getitem__(self, place: Any) -> Any:
        number = range(self._count)[place]
        if isinstance(number, range):
            return [self[each] for each in number]
        mark, further = divmod(number, _stride(self._count))
        offset = self._marks[mark]
        if further:
            with self._path.open("rb") as file:
                offset = next(itertools.islice(_walk(self._path, file, offset), further, None))
        return RecordPhoto(self._path, offset)


def record_offsets(path: Path) -> Sequence[int]:
    offsets = array("q")
    size = path.stat().st_size
    with path.open("rb") as file:
        for offset in _walk(path, file, 0):
            if offset >= size:
                break
            offsets.append(offset)
    if offset > size:
        raise _damaged(RecordPhoto(path, offsets[-1]), "it is cut short")
    return offsets


def _marked(path: Path) -> tuple[int, list[int]]:
    """The number of records, and the offsets of those that are remembered."""
    offsets = record_offsets(path)
    return len(offsets), list(offsets[:: _stride(len(offsets))])


def _stride(records: int) -> int:
    return max(math.ceil(records / MOST_MARKS), 1)


def _walk(path: Path, file: BinaryIO, offset: int) -> Iterator[int]:
    """The offset of this record and of each after it. Going on past the last one raises `FsmError`."""
    sizes: dict[bytes, int] = {}  # Records of one length have one header, so it is checked once.
    while True:
        yield offset
        file.seek(offset)
        header = file.read(_HEADER.size)
        if header not in sizes:
            sizes[header] = _HEADER.size + _length(header, RecordPhoto(path, offset)) + _FOOTER.size
        offset += sizes[header]


def image_of(example: bytes) -> bytes:
    """An Example's field 1 maps names to features. A feature's field 1 is a list of bytes, in its field 1.

    Protobuf's own library reads the fields. The packages that bring the Example class import TensorFlow or PyTorch.
    """
    entries = [entry for entry in _parts(_parts(example, 1)[0], 1) if _parts(entry, 1) == [b"image"]]
    return _parts(_parts(_parts(entries[0], 2)[0], 1)[0], 1)[0]


def _parts(message: bytes, number: int) -> list[bytes]:
    fields = UnknownFieldSet(Empty.FromString(message))
    return [field.data for field in fields if field.field_number == number and isinstance(field.data, bytes)]


def _length(header: bytes, record: RecordPhoto) -> int:
    if len(header) < _HEADER.size:
        raise _damaged(record, "it is cut short")
    length, checksum = _HEADER.unpack(header)
    if checksum != _checksum(header[:8]) or length > LARGEST_RECORD:
        raise _damaged(record, "its length is wrong")
    return int(length)


def _checksum(data: bytes) -> int:
    import google_crc32c  # Of the train extra, without which the other layouts open.

    value: int = google_crc32c.value(data)
    return ((value >> 15 | value << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _damaged(record: RecordPhoto, reason: str) -> FsmError:
    return FsmError(f"{record} is damaged: {reason}; convert or copy that file again")
