"""Adds photos to a profile and takes them out again. A call that fails changes nothing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from fewshot_mobile.runtime.coaching import coach, quality
from fewshot_mobile.runtime.learning import recall
from fewshot_mobile.runtime.photos import intake
from fewshot_mobile.runtime.photos.images import Pixels
from fewshot_mobile.runtime.profile.editing import Profile
from fewshot_mobile.runtime.profile.index import PhotoRecord, new_id
from fewshot_mobile.runtime.results import Advice, Lesson, Progress
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.prefetch import prefetched

_PREVIEWED_TOGETHER = 16


@dataclass
class _Gathered:
    """What one object gains from a call."""

    photos: list[PhotoRecord] = field(default_factory=list)
    looks: list[tuple[str, quality.Look]] = field(default_factory=list)
    repeats: list[str] = field(default_factory=list)


def add_photos(
    profile: Profile,
    sources: Mapping[str | None, Sequence[intake.Source]],
    *,
    size: int,
    preview: Callable[[Mapping[str, Pixels]], None],
    skip_unreadable: bool,
    progress: Progress,
) -> tuple[Lesson, dict[str, str]]:
    """The lesson, and what advice calls each new photo, by its id. The name None stands for "none of these".

    `preview` is given the objects' new photos a few at a time: their pixels, of `size` a side, by their hashes.
    """
    jobs = [(name, source) for name, group in sources.items() for source in group]
    if not jobs:
        raise FsmError("no photos were given; teaching needs at least one")
    owners = _owners(profile)
    new_objects = len(sources.keys() - profile.counts().keys() - {None})
    profile.index.check_limits(new_objects, len(jobs))

    def read(job: tuple[str | None, intake.Source]) -> list[intake.Copy] | FsmError:
        try:
            return intake.copies_of(job[1], size)
        except FsmError as error:
            return error

    gathered = {name: _Gathered() for name in sources}
    unreadable: list[Advice] = []
    clashes: list[Advice] = []
    waiting: dict[str, Pixels] = {}
    for done, ((name, source), made) in enumerate(zip(jobs, prefetched(read, jobs), strict=True), 1):
        progress("Reading", done, len(jobs))
        if isinstance(made, FsmError):
            unreadable.append(Advice("unreadable", str(made), () if name is None else (name,), (source.label,)))
            continue
        recording = new_id() if intake.is_video(source) else None
        for copy in made:
            taught_as = owners.setdefault(copy.key, [])
            if name in taught_as:
                gathered[name].repeats.append(source.label)
                continue
            if taught_as:
                clashes.append(coach.clash_advice(name, taught_as[0], source.label))
            taught_as.append(name)
            gathered[name].photos.append(profile.hold(copy.data, copy.size, recording))
            gathered[name].looks.append((source.label, copy.look))
            if name is not None and (skip_unreadable or not unreadable):
                waiting[copy.key] = copy.pixels
        if len(waiting) >= _PREVIEWED_TOGETHER:
            preview(waiting)
            waiting = {}
    if unreadable and (not skip_unreadable or len(unreadable) == len(jobs)):
        raise _refusal(unreadable, len(jobs))
    profile.index.check_limits(new_objects, sum(len(each.photos) for each in gathered.values()))
    preview(waiting)

    advice = [*unreadable, *dict.fromkeys(clashes)]
    labels: dict[str, str] = {}
    for name, each in gathered.items():
        if each.photos:
            profile.add(name, each.photos)
        advice += coach.repeat_advice(name, each.repeats) + coach.look_advice(name, each.looks)
        labels |= {photo["id"]: label for photo, (label, _) in zip(each.photos, each.looks, strict=True)}
    return Lesson({name: len(each.photos) for name, each in gathered.items()}, tuple(advice)), labels


def forget_photos(profile: Profile, name: str | None, photos: intake.Photos | None) -> int:
    """Forgets an object, or those of its photos whose copies are made again from `photos`."""
    held = profile.index.none if name is None else profile.find(name)["photos"]
    taught = {photo["sha256"] for photo in held}
    recall.erase(taught)
    if photos is None:
        return profile.forget(name)
    chosen: set[str] = set()
    for source in intake.sources_of(photos):
        found = taught & {copy.key for copy in intake.copies_of(source, 1)}
        if not found:
            raise FsmError(
                f"{source.label} is not among the photos of {coach.title(name)}; give the very file that was "
                "taught, or forget them all and teach the good ones again"
            )
        chosen |= found
    return profile.forget(name, chosen) if chosen else 0


def _owners(profile: Profile) -> dict[str, list[str | None]]:
    """The names under which each photo is taught, by its hash."""
    owners: dict[str, list[str | None]] = {photo["sha256"]: [None] for photo in profile.index.none}
    for record in profile.index.objects:
        for photo in record["photos"]:
            owners.setdefault(photo["sha256"], []).append(record["name"])
    return owners


def _refusal(unreadable: Sequence[Advice], total: int) -> FsmError:
    if total == 1:
        return FsmError(unreadable[0].message)
    remedy = "" if len(unreadable) == total else " Remove them, or teach the rest with --skip-unreadable."
    summary = f"nothing was taught, since {len(unreadable)} of the {total} files cannot be read.{remedy}"
    return FsmError(summary, *(advice.message for advice in unreadable))
