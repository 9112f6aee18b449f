"""A profile with its unsaved changes.

Changes are kept as a list. When another program has written the file in the meantime, they are applied again
to what it wrote, so that neither writer loses anything.
"""

import contextlib
import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

from fewshot_mobile.runtime.photos import copies
from fewshot_mobile.runtime.photos.file_kinds import HEADER_BYTES, kind_of
from fewshot_mobile.runtime.profile.archive import Archive, DamagedProfileError, Packed, past_a_limit, write_entries
from fewshot_mobile.runtime.profile.index import (
    INDEX_ENTRY,
    NONE_ID,
    STATE_ENTRY,
    CalibrationRecord,
    Index,
    ModelRecord,
    ObjectRecord,
    PhotoRecord,
    StateRecord,
    new_id,
)
from fewshot_mobile.runtime.profile.names import clean_name, stored_name
from fewshot_mobile.support import atomic_files, limits
from fewshot_mobile.support.errors import FsmError, LimitError
from fewshot_mobile.support.spool import Spool
from fewshot_mobile.support.user_folders import default_profile

log = logging.getLogger(__name__)

_UNSAVED_IN_MEMORY = 64 << 20


class Profile:
    """Objects and their photos. The file is open only during a call, so others may replace it between calls."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.index = Index()
        self._archive: Archive | None = None
        self._reading = False
        self._read_text: bytes | None = None  # the index on disk that `_changes` were applied to
        self._changes: list[Callable[[Index], None]] = []
        self._new_state: tuple[StateRecord, bytes, bool] | None = None
        self._unsaved = Spool(_UNSAVED_IN_MEMORY)

    @classmethod
    def open(cls, path: str | os.PathLike[str] | None, *, must_exist: bool = False) -> Self:
        """With no path, the user's default profile. A file that is not there is made by `save`."""
        profile = cls(Path(default_profile() if path is None else path).expanduser().absolute())
        profile.refresh()
        if must_exist and not profile.exists:
            raise FsmError(f"nothing is taught: there is no profile {profile.path}; make it with `fsm teach`")
        return profile

    @property
    def exists(self) -> bool:
        return self._read_text is not None

    @property
    def has_outdated_state(self) -> bool:
        """Whether a state has been learned for a bundle that the file has none for."""
        old = self.index.current_state()
        return self._new_state is not None and (old is None or old["bundle"] != self._new_state[0]["bundle"])

    def refresh(self) -> None:
        """Takes in what other programs have saved."""
        with self.reading():
            pass

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Brings the index up to date with the file, and holds that version of the file for the block."""
        if self._reading:
            yield
            return
        try:
            self._archive = Archive(self.path)
        except FileNotFoundError:
            self._archive = None
        except OSError as error:
            raise FsmError(f"cannot read the profile {self.path}: {error.strerror}") from None
        self._reading = True
        try:
            self._catch_up()
            yield
        finally:
            if self._archive:
                self._archive.close()
            self._archive, self._reading = None, False

    def _catch_up(self) -> None:
        text = self._archive.index_text if self._archive else None
        if text == self._read_text:
            return
        if text is None:
            log.warning("%s has been removed, and what was saved in it is gone.", self.path)
        index = self._archive.read_index() if self._archive else Index()
        for change in self._changes:
            change(index)
        self.index, self._read_text = index, text

    def counts(self) -> dict[str, int]:
        return {record["name"]: len(record["photos"]) for record in self.index.by_name()}

    def find(self, name: str) -> ObjectRecord:
        name = stored_name(name)
        if record := self.index.named(name):
            return record
        if not self.index.objects:
            raise FsmError(f"nothing is taught in {self.path}, so there is no object {name!r}")
        import difflib

        names = list(self.counts())
        near = [other for other in names if other.casefold() == name.casefold()]
        near = near or difflib.get_close_matches(name, names)
        remedy = f"did you mean {near[0]!r}?" if near else "`fsm objects` lists those that it has"
        raise FsmError(f"{self.path} has no object {name!r}; {remedy}")

    def read_photo(self, photo: PhotoRecord) -> bytes:
        if photo["id"] in self._unsaved:
            return self._unsaved.get(photo["id"])
        with self.reading():
            if self._archive is None:
                raise FsmError(f"{self.path} has been removed")
            return self._archive.read_photo(photo)

    def verify(self) -> None:
        """Reads every photo, which opening does not."""
        with self.reading():
            for photo in self.index.photos():
                self._checked_photo(photo)

    def _checked_photo(self, photo: PhotoRecord) -> bytes:
        data = self.read_photo(photo)
        try:
            if copies.size_of(data) != (photo["width"], photo["height"]):
                raise ValueError("it is not of the size that the index states")
        except LimitError as error:
            raise past_a_limit(self.path, f"{photo['file']}: {error}") from None
        except ValueError as error:
            raise DamagedProfileError(self.path, f"{photo['file']} is not its photo: {error}") from None
        return data

    def read_state(self, bundle_hash: str) -> tuple[bytes, list[str]] | None:
        """The adapted state and its objects' ids, if it holds for these photos and this bundle."""
        with self.reading():
            record = self.index.current_state()
            data = self._stored_state(record) if record and record["bundle"] == bundle_hash else None
            return (data, record["objects"]) if record and data else None

    def _stored_state(self, record: StateRecord) -> bytes | None:
        if self._archive is None or self._archive.grows_too_much(record["file"]):
            return None
        with contextlib.suppress(DamagedProfileError):  # It is only a cache.
            data = self._archive.read(record["file"], limits.PROFILE_BYTES)
            if hashlib.sha256(data).hexdigest() == record["sha256"]:
                return data
        return None

    def hold(self, data: bytes, size: tuple[int, int], recording: str | None = None) -> PhotoRecord:
        """Keeps a photo's copy ready for `add`."""
        photo_id, suffix = new_id(), "png" if kind_of(data[:HEADER_BYTES]) == "png" else "jpg"
        self._unsaved.put(photo_id, data)
        return PhotoRecord(
            id=photo_id,
            file=f"photos/{photo_id}.{suffix}",
            sha256=hashlib.sha256(data).hexdigest(),
            width=size[0],
            height=size[1],
            recording=recording,
        )

    def add(self, name: str | None, photos: Sequence[PhotoRecord]) -> None:
        """Adds held photos to an object, or with no name to "none of these"."""
        if name is None:
            object_id, name = NONE_ID, ""
        else:
            name = stored_name(name)
            object_id = record["id"] if (record := self.index.named(name)) else new_id()
        self.add_to(object_id, name, photos)

    def add_to(self, object_id: str, name: str, photos: Sequence[PhotoRecord]) -> None:
        """Adds held photos to the object with this id. If there is none, it is made under `name`."""
        self._change(lambda index: index.add(object_id, name, photos))

    def forget(self, name: str | None, hashes: Iterable[str] | None = None) -> int:
        """Removes an object, or only its photos with these hashes. Gives the number of photos removed."""
        self.refresh()
        record = None if name is None else self.find(name)
        object_id, photos = (record["id"], record["photos"]) if record else (NONE_ID, self.index.none)
        chosen = None if hashes is None else set(hashes)
        photo_ids = {photo["id"] for photo in photos if chosen is None or photo["sha256"] in chosen}
        self._change(lambda index: index.remove(object_id, photo_ids))
        return len(photo_ids)

    def rename(self, name: str, new_name: str) -> None:
        self.refresh()
        object_id, new_name = self.find(name)["id"], clean_name(new_name)
        if (holder := self.index.named(new_name)) and holder["id"] != object_id:
            raise FsmError(f"{self.path} already has an object {new_name!r}; choose another name")

        def rename(index: Index) -> None:
            record, holder = index.with_id(object_id), index.named(new_name)
            if record and not holder:
                record["name"] = new_name
            elif record is not holder:
                log.warning("%r was not renamed to %r, since another program changed one of them.", name, new_name)

        self._change(rename)

    def set_model(self, model: ModelRecord) -> None:
        def set_model(index: Index) -> None:
            index.document["model"] = {**(index.document.get("model") or model), **model}

        self._change(set_model)

    def set_refine(self, refine: bool) -> None:
        """Records whether teaching is to refine, and drops a state that was made the other way."""

        def set_refine(index: Index) -> None:
            index.document["refine"] = refine
            if index.document.get("refined", False) != refine:
                index.document["state"], index.document["refined"] = None, False

        self._change(set_refine)

    def set_calibration(self, calibration: CalibrationRecord | None) -> None:
        """None goes back to the default. It is stored as null, so that merging a backup does not undo it."""

        def set_calibration(index: Index) -> None:
            index.document["calibration"] = calibration

        self._change(set_calibration)

    def adopt_calibration(self, other: Index) -> None:
        """Takes another profile's, if this one has never had any."""

        def adopt(index: Index) -> None:
            index.document.setdefault("calibration", other.document["calibration"])

        if "calibration" in other.document:
            self._change(adopt)

    def set_state(self, data: bytes, bundle_hash: str, object_ids: Sequence[str], *, refined: bool = False) -> None:
        """Offers the adapted state of the present photos. `save` stores it if they are still the same."""
        record = StateRecord(
            file=STATE_ENTRY,
            sha256=hashlib.sha256(data).hexdigest(),
            bundle=bundle_hash,
            photos=self.index.photos_hash(),
            objects=list(object_ids),
        )
        self._new_state = (record, data, refined)

    def _change(self, change: Callable[[Index], None]) -> None:
        change(self.index)
        self._changes.append(change)

    def save(self, path: Path | None = None, before_writing: Callable[[], None] | None = None) -> None:
        """Writes the profile, or moves on to a new file at `path`.

        `before_writing` runs with other writers locked out and the index final, and may call `set_state`.
        """
        shown = self.path if path is None else path.expanduser().absolute()
        target = Path(os.path.realpath(shown))  # Through a link, so that the link stays one.
        try:
            with atomic_files.locked(target):
                if target.exists() and target != Path(os.path.realpath(self.path)):
                    raise FsmError(f"{shown} already exists; choose another name, or open that profile to add to it")
                if target.exists() and not os.access(target, os.W_OK):
                    raise FsmError(f"cannot save {shown}: it is read-only")
                # The old file is closed before it is replaced, as Windows demands.
                with atomic_files.replacing(target) as file, self.reading():
                    self.index.check_limits()
                    if before_writing:
                        before_writing()
                    index, state = self._index_to_write()
                    text = index.encode()
                    if len(text) > limits.JSON_BYTES:
                        raise FsmError(f"the index of {shown} would pass its limit of {limits.JSON_BYTES >> 20} MiB")
                    write_entries(file, self._entries(index, text, state))
        except OSError as error:
            raise FsmError(f"cannot save {shown}: {error.strerror or error}; the file is as it was") from None
        self.path = shown
        self.index = index
        self._read_text = text
        self._changes = []
        self._new_state = None
        self._unsaved = Spool(_UNSAVED_IN_MEMORY)

    def _index_to_write(self) -> tuple[Index, bytes | None]:
        """A state that is out of date is dropped, since it holds what was learned from forgotten photos."""
        index = Index(self.index.document.copy())
        old = index.document.get("state")
        if self._new_state and self._new_state[0]["photos"] == index.photos_hash():
            record, data, index.document["refined"] = self._new_state
            index.document["state"] = {**(old or record), **record}
            return index, data
        if old and index.current_state() and (stored := self._stored_state(old)):
            return index, stored
        index.document["state"], index.document["refined"] = None, False
        return index, None

    def _entries(
        self, index: Index, text: bytes, state: bytes | None
    ) -> Iterator[tuple[str, Iterable[bytes] | Packed]]:
        yield INDEX_ENTRY, [text]  # First, so that a file that is cut short still has its names.
        for photo in index.photos():
            data = self._checked_photo(photo)
            if self._archive and self._archive.grows_too_much(photo["file"]):
                yield photo["file"], self._archive.carried(photo["file"])
            else:
                yield photo["file"], [data]
        if state and (record := index.document.get("state")):
            yield record["file"], [state]
        if self._archive:
            known = {*self._archive.read_index().files(), *index.files()}
            yield from ((name, self._archive.carried(name)) for name in self._archive.sizes if name not in known)
