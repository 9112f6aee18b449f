"""Keeps what was computed from teaching photos in the cache folder, so that a new process need not compute it again.

An entry is encrypted under the hashes of its photos, which only the profile holds. So it is of no use to anyone once
that is deleted, and one that was cut short or altered is never taken. A fault here costs only time.
"""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import safetensors.numpy

from fewshot_mobile._version import __version__
from fewshot_mobile.runtime.learning.spooled_tensors import Floats
from fewshot_mobile.support.user_folders import cache_folder

LIMIT_BYTES = 1 << 30
_NONCE_BYTES = 12


class Topic(NamedTuple):
    """What an entry holds. It lies in the folder of the first of its photos."""

    kind: str
    photos: tuple[str, ...]


Entries = Mapping[Topic, Mapping[str, Floats]]
Recalled = Callable[[Topic], dict[str, Floats] | None]


def nothing(topic: Topic) -> None:
    """Stands in for `Recall.read` where photos have no lasting keys."""


class Recall:
    """The entries of one bundle. Any thread may read."""

    def __init__(self, bundle_hash: str) -> None:
        self._bundle_hash = bundle_hash

    def read(self, topic: Topic) -> dict[str, Floats] | None:
        from cryptography.exceptions import InvalidTag  # Only learning needs these.
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        path, key = self._path_and_key(topic)
        with contextlib.suppress(OSError):
            sealed = memoryview(path.read_bytes())
            try:
                return safetensors.numpy.load(AESGCM(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None))
            except (InvalidTag, ValueError):
                path.unlink()
        return None

    def keep(self, entries: Entries) -> None:
        """Writes those that are missing. It makes room by dropping other photos' entries, the longest unused first."""
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        with contextlib.suppress(OSError):
            _root().mkdir(parents=True, exist_ok=True, mode=0o700)
            sizes = {folder: _size(folder) for folder in sorted(_root().iterdir(), key=os.path.getmtime)}
            own = {_folder(topic.photos[0]) for topic in entries}
            others = iter([folder for folder in sizes if folder not in own])
            room = LIMIT_BYTES - sum(sizes.values())
            for topic, tensors in entries.items():
                path, key = self._path_and_key(topic)
                if path.exists():
                    os.utime(path.parent)
                    continue
                nonce = os.urandom(_NONCE_BYTES)
                sealed = nonce + AESGCM(key).encrypt(nonce, safetensors.numpy.save(dict(tensors)), None)
                while room < len(sealed) and (oldest := next(others, None)):
                    shutil.rmtree(oldest)
                    room += sizes[oldest]
                if room < len(sealed):
                    return
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(sealed)
                room -= len(sealed)

    def _path_and_key(self, topic: Topic) -> tuple[Path, bytes]:
        key = hashlib.sha256(" ".join([__version__, self._bundle_hash, topic.kind, *topic.photos]).encode()).digest()
        return _folder(topic.photos[0]) / hashlib.sha256(key).hexdigest()[:32], key


def erase(photos: Iterable[str]) -> None:
    """Under every bundle. An entry may be of several photos of one object, so give all of that object's."""
    for photo in photos:
        shutil.rmtree(_folder(photo), ignore_errors=True)


def _root() -> Path:
    return cache_folder() / "learned"


def _folder(photo: str) -> Path:
    return _root() / hashlib.sha256(f"folder {photo}".encode()).hexdigest()[:32]


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("*"))
