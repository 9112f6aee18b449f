"""Adds one profile to another, by the rules of docs/specifications/formats.md."""

import itertools
from collections.abc import Collection

from fewshot_mobile.runtime.profile.editing import Profile
from fewshot_mobile.runtime.profile.index import NONE_ID, Index, ObjectRecord, PhotoRecord
from fewshot_mobile.support import limits


def merge(ours: Profile, theirs: Profile) -> int:
    """Gives the number of photos added. If any of theirs is damaged or past a limit, none is added."""
    theirs.verify()
    with theirs.reading():
        nobody = ObjectRecord(id=NONE_ID, name="", photos=ours.index.none)
        homes = [*_homes(ours.index, theirs.index), nobody]
        offered = [*(record["photos"] for record in theirs.index.objects), theirs.index.none]
        arrivals = [(home, _lacking(home, photos)) for home, photos in zip(homes, offered, strict=True)]
        arrivals = [(home, photos) for home, photos in arrivals if photos]

        count = sum(len(photos) for _, photos in arrivals)
        known = {NONE_ID, *(record["id"] for record in ours.index.objects)}
        ours.index.check_limits(sum(home["id"] not in known for home, _ in arrivals), count)
        held = [(home, [_hold(ours, theirs, photo) for photo in photos]) for home, photos in arrivals]
    for home, photos in held:
        ours.add_to(home["id"], home["name"], photos)
    ours.adopt_calibration(theirs.index)
    return count


def _homes(ours: Index, theirs: Index) -> list[ObjectRecord]:
    """For each of their objects, the one of ours that it joins, or a new one with no photos."""
    by_id = {record["id"]: record for record in ours.objects}
    by_name = {record["name"]: record for record in ours.objects}
    their_ids = {record["id"] for record in theirs.objects}
    names = {*by_name, *(record["name"] for record in theirs.objects)}
    homes = []
    for record in theirs.objects:
        namesake = by_name.get(record["name"])
        if record["id"] in by_id:
            homes.append(by_id[record["id"]])
        elif namesake and namesake["id"] not in their_ids:
            homes.append(namesake)
        else:
            name = _numbered(record["name"], names) if namesake else record["name"]
            names.add(name)
            homes.append(ObjectRecord(id=record["id"], name=name, photos=[]))
    return homes


def _numbered(name: str, taken: Collection[str]) -> str:
    endings = (f" ({number})" for number in itertools.count(2))
    candidates = (name[: limits.NAME_CHARACTERS - len(ending)] + ending for ending in endings)
    return next(candidate for candidate in candidates if candidate not in taken)


def _lacking(home: ObjectRecord, photos: list[PhotoRecord]) -> list[PhotoRecord]:
    known = {photo["sha256"] for photo in home["photos"]}
    return list({photo["sha256"]: photo for photo in photos if photo["sha256"] not in known}.values())


def _hold(ours: Profile, theirs: Profile, photo: PhotoRecord) -> PhotoRecord:
    """Their photo under a new id, since its own may be in use here."""
    return photo | ours.hold(theirs.read_photo(photo), (photo["width"], photo["height"]), photo.get("recording"))
