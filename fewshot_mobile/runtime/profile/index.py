"""The index of a profile, as docs/specifications/formats.md describes it.

It stays the plain JSON that was read, and is changed in place, so that fields from later versions are kept.
"""

import hashlib
import os
from collections.abc import Collection, Iterable
from typing import Annotated, Any, NotRequired, Self, TypedDict, cast

import msgspec

from fewshot_mobile.runtime.profile.names import stored_name
from fewshot_mobile.runtime.results import DEFAULT_STRICTNESS
from fewshot_mobile.support import limits
from fewshot_mobile.support.documents import parse_document, stays_inside
from fewshot_mobile.support.errors import FsmError, LimitError

FORMAT = 1
KIND = "fsm-profile"
INDEX_ENTRY = "index.json"
STATE_ENTRY = "state.safetensors"
NONE_ID = "none"

_Id = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}\Z")]
_Hash = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
_Side = Annotated[int, msgspec.Meta(ge=1)]


class PhotoRecord(TypedDict):
    id: _Id
    file: str
    sha256: _Hash
    width: _Side
    height: _Side
    recording: NotRequired[_Id | None]


class ObjectRecord(TypedDict):
    id: _Id
    name: str
    photos: list[PhotoRecord]


class ModelRecord(TypedDict):
    name: str
    path: NotRequired[str | None]


class StateRecord(TypedDict):
    file: str
    sha256: str
    bundle: str
    photos: str
    objects: list[str]


class CalibrationRecord(TypedDict):
    strictness: Annotated[float, msgspec.Meta(ge=0, le=1)]
    model: str


class _Document(TypedDict):
    kind: str
    format: int
    model: NotRequired[ModelRecord | None]
    refine: NotRequired[bool]
    refined: NotRequired[bool]
    objects: list[ObjectRecord]
    none: list[PhotoRecord]
    state: NotRequired[StateRecord | None]
    calibration: NotRequired[Any]


def new_id() -> str:
    return os.urandom(16).hex()


class Index:
    def __init__(self, document: _Document | None = None) -> None:
        self.document: _Document = document or _Document(
            kind=KIND, format=FORMAT, model=None, refined=False, objects=[], none=[], state=None
        )

    @classmethod
    def parse(cls, text: bytes, where: object) -> Self:
        """Raises ValueError if the index is damaged, and LimitError if it is past a limit."""
        document = parse_document(text, KIND, FORMAT, where)
        document.setdefault("none", [])
        try:
            msgspec.convert(document.get("state"), StateRecord | None)
        except msgspec.ValidationError:  # It is only a cache, so it is learned again.
            document["state"] = None
        try:
            msgspec.convert(document, _Document)
            index = cls(cast(_Document, document))
            for record in index.objects:
                record["name"] = stored_name(record["name"])
        except LimitError:
            raise
        except (msgspec.ValidationError, FsmError) as error:
            raise ValueError(str(error)) from None
        index.check_limits()
        if large := [photo for photo in index.photos() if max(photo["width"], photo["height"]) > limits.COPY_SIDE]:
            raise LimitError(f"{large[0]['file']} is past the limit of {limits.COPY_SIDE} pixels a side")
        files = index.files()
        for what, values in (
            ("name", [record["name"] for record in index.objects]),
            ("object id", [record["id"] for record in index.objects]),
            ("photo id", [photo["id"] for photo in index.photos()]),
            ("file", files),
        ):
            if len(set(values)) < len(values):
                raise ValueError(f"its index uses one {what} twice")
        if outside := [file for file in files if not stays_inside(file)]:
            raise ValueError(f"the path {outside[0]!r} leaves the profile")
        return index

    def encode(self) -> bytes:
        return msgspec.json.encode(self.document)

    @property
    def objects(self) -> list[ObjectRecord]:
        return self.document["objects"]

    @property
    def none(self) -> list[PhotoRecord]:
        return self.document["none"]

    @property
    def refine(self) -> bool:
        """Whether learning is to refine."""
        return self.document.get("refine", False)

    @property
    def calibration(self) -> CalibrationRecord | None:
        """The stored strictness. One that does not fit is passed over, and kept."""
        try:
            return msgspec.convert(self.document.get("calibration"), CalibrationRecord)
        except msgspec.ValidationError:
            return None

    def strictness_for(self, model: str) -> float:
        """One model's matches say little about another's, so a stored strictness holds only for its own."""
        record = self.calibration
        return record["strictness"] if record and record["model"] == model else DEFAULT_STRICTNESS

    def by_name(self) -> list[ObjectRecord]:
        return sorted(self.objects, key=lambda record: record["name"].encode())

    def taught(self) -> list[ObjectRecord]:
        """The objects that have photos, by name."""
        return [record for record in self.by_name() if record["photos"]]

    def named(self, name: str) -> ObjectRecord | None:
        return next((record for record in self.objects if record["name"] == name), None)

    def with_id(self, object_id: str) -> ObjectRecord | None:
        return next((record for record in self.objects if record["id"] == object_id), None)

    def photos(self) -> list[PhotoRecord]:
        return [photo for record in self.objects for photo in record["photos"]] + self.none

    def files(self) -> list[str]:
        """The entries of the zip that the index accounts for."""
        state = self.document.get("state")
        return [INDEX_ENTRY, state["file"] if state else STATE_ENTRY, *(photo["file"] for photo in self.photos())]

    def photos_hash(self) -> str:
        """Stands for everything that the adapted state is computed from."""
        groups = [(record["id"], record["photos"]) for record in self.objects] + [(NONE_ID, self.none)]
        lines = sorted(f"{owner} {photo['sha256']}\n" for owner, photos in groups for photo in photos)
        return hashlib.sha256("".join(lines).encode()).hexdigest()

    def current_state(self) -> StateRecord | None:
        """The record of the adapted state, if that was computed from the photos that are here now."""
        state = self.document.get("state")
        rows = sorted(record["id"] for record in self.objects if record["photos"])
        return state if state and state["photos"] == self.photos_hash() and sorted(state["objects"]) == rows else None

    def check_limits(self, more_objects: int = 0, more_photos: int = 0) -> None:
        for count, limit, what in (
            (len(self.objects) + more_objects, limits.OBJECTS, "objects"),
            (len(self.photos()) + more_photos, limits.PHOTOS, "photos"),
        ):
            if count > limit:
                raise LimitError(f"{count:,} {what} are past a profile's limit of {limit:,}")

    def add(self, object_id: str, name: str, photos: Iterable[PhotoRecord]) -> None:
        """Adds to the object with this id, or else with this name, or else to a new one. Repeats are left out."""
        if object_id == NONE_ID:
            held = self.none
        elif record := self.with_id(object_id) or self.named(name):
            held = record["photos"]
        else:
            held = []
            self.objects.append({"id": object_id, "name": name, "photos": held})
        known = {photo["sha256"] for photo in held}
        held.extend(photo for photo in photos if photo["sha256"] not in known)

    def remove(self, object_id: str, photo_ids: Collection[str]) -> None:
        """Removes photos, and with them any object that they leave empty."""
        self.document["none"] = [photo for photo in self.none if photo["id"] not in photo_ids]
        kept = []
        for record in self.objects:
            had = bool(record["photos"])
            record["photos"] = [photo for photo in record["photos"] if photo["id"] not in photo_ids]
            if record["photos"] or not (had or record["id"] == object_id):
                kept.append(record)
        self.document["objects"] = kept
