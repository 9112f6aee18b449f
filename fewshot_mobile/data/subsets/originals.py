"""Lists the pictures of each public set, from the files that its authors publish.

A reader finds its files at any depth of the folder, and gives them in the order that a subset counts them in.
"""

import gzip
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_mobile.support.errors import FsmError

_DRAWING = (28, 28)
_DRAWINGS_READ = 30
_IDX_PICTURES_START = 16
_IDX_LABELS_START = 8
_CIFAR_RECORD = np.dtype([("coarse", np.uint8), ("fine", np.uint8), ("planes", np.uint8, (3, 32, 32))])
_COIL_DEGREES = 5
_NOT_CALTECH_CLASSES = {"BACKGROUND_Google", "Faces", "Faces_easy"}


@dataclass(frozen=True)
class Picture:
    label: str
    stem: str
    source: Path | NDArray[np.uint8]
    recording: str = ""


def omniglot(root: Path) -> Iterator[Picture]:
    for path in _files(root, r"images_(background|evaluation)/[^/]+/character\d+/\d+_\d+\.png"):
        yield Picture("/".join(path.parts[-3:-1]), path.stem.partition("_")[2], path)


def quickdraw(root: Path) -> Iterator[Picture]:
    for path in _files(root, r"[^/]+\.npy"):
        drawings = np.load(path, mmap_mode="r")[:_DRAWINGS_READ].reshape(-1, *_DRAWING).copy()
        label = re.sub("[ -]", "_", path.stem)
        yield from (Picture(label, f"{number:03}", drawing) for number, drawing in enumerate(drawings))


def grocery(root: Path) -> Iterator[Picture]:
    for path in _files(root, r"(train|test)/(Fruit|Packages|Vegetables)/.+_\d+\.jpg"):
        recording = next(part for part in reversed(path.parts) if part in ("train", "test"))
        yield Picture(path.parent.name, path.stem, path, recording)


def caltech101(root: Path) -> Iterator[Picture]:
    for path in _files(root, r"[^/]+/image_\d{4}\.jpg"):
        if path.parent.name not in _NOT_CALTECH_CLASSES:
            yield Picture(path.parent.name, path.stem, path)


def mnist(root: Path) -> Iterator[Picture]:
    def numbers(name: str, start: int) -> NDArray[np.uint8]:
        return np.frombuffer(gzip.decompress(_only(root, name).read_bytes()), np.uint8, offset=start)

    drawings = numbers("t10k-images-idx3-ubyte.gz", _IDX_PICTURES_START).reshape(-1, *_DRAWING)
    labels = numbers("t10k-labels-idx1-ubyte.gz", _IDX_LABELS_START)
    for number, (label, drawing) in enumerate(zip(labels, drawings, strict=True)):
        yield Picture(str(label), f"{number:05}", drawing)


def cifar100(root: Path) -> Iterator[Picture]:
    names = _only(root, "fine_label_names.txt").read_text(encoding="utf-8").split()
    for number, record in enumerate(np.frombuffer(_only(root, "test.bin").read_bytes(), _CIFAR_RECORD)):
        yield Picture(names[record["fine"]], f"{number:05}", record["planes"].transpose(1, 2, 0))


def eth80(root: Path) -> Iterator[Picture]:
    for path in _files(root, r"[a-z]+\d+-\d{3}-\d{3}\.png"):
        category, number, *_ = re.split(r"(\d+)", path.stem)
        yield Picture(f"{category}{int(number):02}", path.stem, path)


def coil20(root: Path) -> Iterator[Picture]:
    for path in _files(root, r"obj\d+__\d+\.png"):
        number, pose = map(int, re.findall(r"\d+", path.stem))
        yield Picture(f"obj{number:02}", f"obj{number}__{_COIL_DEGREES * pose}", path)


def _files(root: Path, ending: str) -> list[Path]:
    """Those whose paths end in that pattern, but for the shadows that macOS adds to an archive."""
    pattern = re.compile(f"/{ending}$")
    paths = (path for path in root.absolute().rglob("*") if not path.name.startswith("."))
    return sorted((path for path in paths if pattern.search(path.as_posix())), key=Path.as_posix)


def _only(root: Path, name: str) -> Path:
    found = _files(root, re.escape(name))
    if len(found) != 1:
        raise FsmError(f"{root} must hold one {name}, and holds {len(found)}")
    return found[0]
