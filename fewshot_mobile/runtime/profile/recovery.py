"""Saves what remains of a damaged profile, without relying on its zip structure.

Entries are stored, so each photo lies in the file as it is and can be found by its own first and last bytes. The
index, or what is left of it, tells by hash whose photo it is.
"""

import contextlib
import hashlib
import json
import mmap
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fewshot_mobile.runtime.photos import copies
from fewshot_mobile.runtime.profile.archive import ZIP_ERRORS
from fewshot_mobile.runtime.profile.editing import Profile
from fewshot_mobile.runtime.profile.index import INDEX_ENTRY, Index
from fewshot_mobile.runtime.profile.names import stored_name
from fewshot_mobile.support import limits
from fewshot_mobile.support.errors import FsmError, LimitError

_ENDS = {b"\xff\xd8\xff": b"\xff\xd9", b"\x89PNG\r\n\x1a\n": b"IEND\xaeB`\x82"}
_STARTS = re.compile(b"|".join(map(re.escape, _ENDS)))
# A list of photos whose own start or end is damaged is not matched, so no photo is given to the wrong object.
_GROUP = re.compile(rb'(?:"name"\s*:\s*("(?:[^"\\]|\\.){1,2400}")\s*,\s*"photos"|"none")\s*:\s*\[([^\[\]]*)\]')
_HASH = re.compile(rb'"sha256"\s*:\s*"([0-9a-f]{64})"')

_Owners = dict[str, list[tuple[str | None, str | None]]]  # a photo's hash: the names and recordings that it has


@dataclass(frozen=True)
class Recovery:
    saved: dict[str | None, int]  # photos in the new profile by object; None is "none of these"
    lost: dict[str | None, int]  # photos that the index lists and that are gone or altered
    unsorted: int  # pictures that decode, but whose object is unknown
    unsorted_folder: Path


def recover(damaged: Path, out: Path) -> Recovery:
    """Writes a new profile, and a folder beside it for pictures of unknown objects. `damaged` is only read."""
    if not damaged.is_file():
        raise FsmError(f"there is no profile {damaged}")
    folder = out.with_name(f"{out.stem}-unsorted")
    for path in (out, folder):
        if path.exists():
            raise FsmError(f"{path} already exists; choose another name with --out")
    if not damaged.stat().st_size:
        raise FsmError(f"{damaged} is empty, so nothing can be recovered")
    profile, unsorted = Profile.open(out), 0
    saved: dict[str | None, int] = {}
    with damaged.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
        owners, index = _read_owners(_index_text(damaged, whole), damaged)
        for digest, data, size in _pictures(damaged, whole):
            if digest not in owners:
                unsorted += 1
                folder.mkdir(parents=True, exist_ok=True)
                (folder / f"{unsorted:04}.{'jpg' if data[0] == 0xFF else 'png'}").write_bytes(data)
            for name, recording in owners.pop(digest, []):
                profile.add(name, [profile.hold(data, size, recording)])
                saved[name] = saved.get(name, 0) + 1
    if saved:
        if model := index.document.get("model"):
            profile.set_model(model)
        profile.adopt_calibration(index)
        profile.save()
    elif not unsorted:
        raise FsmError(f"no photo remains in {damaged}")
    lost: dict[str | None, int] = {}
    for name, _ in (owner for group in owners.values() for owner in group):
        lost[name] = lost.get(name, 0) + 1
    return Recovery(saved, lost, unsorted, folder)


def _index_text(path: Path, whole: mmap.mmap) -> bytes:
    with contextlib.suppress(*ZIP_ERRORS, KeyError, OSError), zipfile.ZipFile(path) as archive:
        return archive.open(INDEX_ENTRY).read(limits.JSON_BYTES)
    # JSON cannot hold the control bytes of a zip header, so the index runs from one header to the next.
    inside = whole.find(b'"sha256"')
    if inside < 0:
        return b""
    start = max(whole.rfind(INDEX_ENTRY.encode(), 0, inside), 0)
    text = whole[start : start + limits.JSON_BYTES]
    return re.split(rb"PK[\x01\x03\x07][\x02\x04\x08]", text[max(text.find(b"{"), 0) :], maxsplit=1)[0]


def _read_owners(text: bytes, where: Path) -> tuple[_Owners, Index]:
    """With the index, or an empty one if it is damaged."""
    owners: _Owners = {}
    with contextlib.suppress(ValueError, LimitError):
        index = Index.parse(text, where)
        for name, photos in [*((record["name"], record["photos"]) for record in index.objects), (None, index.none)]:
            for photo in photos:
                owners.setdefault(photo["sha256"], []).append((name, photo.get("recording")))
        return owners, index
    for quoted, listed in _GROUP.findall(text):
        with contextlib.suppress(ValueError, FsmError):
            name = stored_name(json.loads(quoted)) if quoted else None
            for digest in _HASH.findall(listed):
                owners.setdefault(digest.decode(), []).append((name, None))
    return owners, Index()


def _pictures(path: Path, whole: mmap.mmap) -> Iterator[tuple[str, bytes, tuple[int, int]]]:
    """Each distinct picture that decodes, with its hash and size."""
    seen = set()
    for data in _candidates(path, whole):
        digest = hashlib.sha256(data).hexdigest()
        if digest not in seen:
            with contextlib.suppress(ValueError):
                yield digest, data, copies.decode(data).size
                seen.add(digest)
        if len(seen) >= limits.PHOTOS:
            return


def _candidates(path: Path, whole: mmap.mmap) -> Iterator[bytes]:
    # Through the zip first, which finds the entries of a profile that somebody has compressed.
    with contextlib.suppress(*ZIP_ERRORS, OSError), zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) <= limits.PROFILE_BYTES:
            for entry in archive.infolist():
                with contextlib.suppress(*ZIP_ERRORS, OSError):
                    yield archive.open(entry).read(limits.COPY_BYTES)
    position = 0
    while start := _STARTS.search(whole, position):
        # A picture ends before the next one starts. That also keeps a file full of false starts from taking long.
        following = whole.find(start[0], start.end(), start.start() + limits.COPY_BYTES)
        limit = following if following >= 0 else start.start() + limits.COPY_BYTES
        end = whole.find(_ENDS[start[0]], start.end(), limit)
        position = start.end()
        if end >= 0:
            yield whole[start.start() : end + len(_ENDS[start[0]])]
