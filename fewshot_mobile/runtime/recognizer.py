"""Teach objects from photos, then recognise them."""

import contextlib
import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, cast, overload

from fewshot_mobile.runtime import arguments
from fewshot_mobile.runtime.bundle.profile_model import open_bundle_for
from fewshot_mobile.runtime.finding import graphs as finder_graphs
from fewshot_mobile.runtime.finding.following import Follower
from fewshot_mobile.runtime.finding.search import Search
from fewshot_mobile.runtime.learning import lessons, pipeline
from fewshot_mobile.runtime.learning.adaptation import Adaptation
from fewshot_mobile.runtime.learning.learner import Learner
from fewshot_mobile.runtime.learning.recall import Recall
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet
from fewshot_mobile.runtime.naming.reasons import explained
from fewshot_mobile.runtime.photos import copies, intake
from fewshot_mobile.runtime.photos.images import Decoded, PhotoSource, decode_photo
from fewshot_mobile.runtime.profile.editing import Profile
from fewshot_mobile.runtime.profile.index import CalibrationRecord
from fewshot_mobile.runtime.profile.merging import merge
from fewshot_mobile.runtime.profile.names import clean_name, stored_name
from fewshot_mobile.runtime.results import (
    Advice,
    Found,
    Lesson,
    Prediction,
    Progress,
    no_progress,
    prediction_from,
)
from fewshot_mobile.support.errors import FsmError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _AdaptedState:
    """An adaptation, with what it was learned from. It holds ids and not names, so it outlasts a renaming."""

    adaptation: Adaptation
    object_ids: Sequence[str]  # by label
    photos_hash: str


class Recognizer:
    """A profile of taught objects, with the model that recognises them.

    >>> recognizer = Recognizer.open("things.fsm")
    >>> recognizer.teach("keys", ["keys-1.heic", "keys-2.heic"])
    >>> recognizer.predict("table.jpg").label
    'keys'
    >>> recognizer.save()

    A photo is a path, the bytes of a file, a Pillow image, or a uint8 RGB array. Bad input raises `FsmError` and
    changes nothing. Nothing is written until `save`. One recogniser may be shared between threads.
    """

    def __init__(
        self,
        profile: Profile,
        model: str | os.PathLike[str] | None,
        threads: int | None,
        progress: Progress | None,
        refine: bool | None = None,
        to_find: bool = False,
    ) -> None:
        """Use `open`."""
        self._profile = profile
        self._bundle = open_bundle_for(profile, model, threads, refine, to_find)
        self._recall = Recall(self._bundle.hash)
        self._learner = Learner(self._bundle, self._recall.read)
        self._progress = progress or no_progress
        self._lock = threading.RLock()
        self._state: _AdaptedState | None = None
        self._names_by_label: list[str] = []  # emptied by any change, until `_state` has caught up with it
        self._just_taught: dict[str, str] = {}  # by id, what advice calls each photo that has not been reviewed
        self._advice: tuple[Advice, ...] = ()
        self._has_warned_of_calibration = False

    @classmethod
    def open(
        cls,
        profile: str | os.PathLike[str] | None = None,
        model: str | os.PathLike[str] | None = None,
        *,
        refine: bool | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Opens a profile, or starts one if there is no such file. With no path, the one that `fsm` uses by default.

        `model` is a shipped model's name, a model folder or an ONNX bundle. Left out, it is the profile's model or
        else the shipped default. `refine` adds gradient steps to this and all later learning, or stops doing so; left
        out, it is as the profile records. `progress` is called with a stage, its steps done and its steps in all.
        """
        if profile is not None:
            arguments.check_path(profile, "the profile")
        arguments.check_type(model, str | os.PathLike | None, "the model", "a name or a path")
        if progress is not None:
            arguments.check_type(progress, cast("type", Callable), "progress", "a function")
        return cls(Profile.open(profile), model, threads, progress, refine)

    @property
    def path(self) -> Path:
        """The profile's file."""
        return self._profile.path

    @property
    def objects(self) -> dict[str, int]:
        """The number of photos of each object, by name."""
        with self._lock:
            return self._profile.counts()

    @property
    def strictness(self) -> float:
        """What answers use when they are given none: the one that the profile stores for this model, or else 0.5."""
        with self._lock:
            return self._profile.index.strictness_for(self._bundle.manifest.model.name)

    def set_strictness(self, strictness: float | None) -> None:
        """Stores a strictness for this model in the profile, as `fsm calibrate` does. None goes back to 0.5."""
        record = None
        if strictness is not None:
            arguments.check_strictness(strictness)
            record = CalibrationRecord(strictness=float(strictness), model=self._bundle.manifest.model.name)
        with self._lock:
            self._profile.set_calibration(record)

    def teach(self, name: str, photos: intake.Photos, *, skip_unreadable: bool = False) -> Lesson:
        """Adds photos, videos, or folders of them, to a new or a known object.

        If any cannot be read, they are all named in an error and nothing is taught. With `skip_unreadable` they
        are named in the advice instead.
        """
        arguments.check_name(name)
        return self._teach({clean_name(name): intake.sources_of(arguments.checked_photos(photos))}, skip_unreadable)

    def teach_folder(self, folder: str | os.PathLike[str], *, skip_unreadable: bool = False) -> Lesson:
        """As `teach`, for a folder that has one subfolder for each object."""
        arguments.check_path(folder, "the folder")
        return self._teach(dict(intake.objects_in(folder).items()), skip_unreadable)

    def teach_none(self, photos: intake.Photos, *, skip_unreadable: bool = False) -> Lesson:
        """As `teach`, for photos that show none of the objects: places and things that should get no name."""
        return self._teach({None: intake.sources_of(arguments.checked_photos(photos))}, skip_unreadable)

    def learn(self) -> tuple[Advice, ...]:
        """Learns from all the photos now, which otherwise waits for the next `predict` or `save`.

        Gives advice on what was taught last: photos that seem not to show their object, and objects that will be
        confused.
        """
        with self._lock:
            self._catch_up()
            return self._advice

    @overload
    def predict(  # type: ignore[overload-overlap]  # A path is a sequence of strings too.
        self, photo: PhotoSource | Decoded | list[Decoded], strictness: float | None = None
    ) -> Prediction: ...

    @overload
    def predict(
        self, photo: Sequence[PhotoSource] | Iterator[PhotoSource], strictness: float | None = None
    ) -> list[Prediction]: ...

    def predict(self, photo: object, strictness: float | None = None) -> Prediction | list[Prediction]:
        """Says which object a photo shows. The best one is named if its match is at least `strictness`, 0 to 1.

        Left out, the strictness is the profile's. A list of photos gives a list of answers, in the same order.
        A video is answered as the head chooses: by its sharpest frame, or under a research model by all its frames.
        """
        strictness = self._strictness_or_own(strictness)
        adaptation, names = self._adaptation_and_names()

        def answer(frames: list[Decoded]) -> Prediction:
            scores = self._learner.name(adaptation, [frame.image for frame in frames])
            prediction = explained(prediction_from(scores, names, frames[0].size, strictness), scores, frames[0].image)
            return replace(prediction, seconds=None if scores.boxes is None else frames[0].seconds)

        if isinstance(photo, list) and photo and all(isinstance(each, Decoded) for each in photo):
            return answer(photo)  # The frames of one video, read already.
        if isinstance(photo, list | tuple | Iterator):
            return [answer(_frames_of(each, f"photo {place}")) for place, each in enumerate(photo, 1)]
        return answer(_frames_of(photo, "the photo"))

    def find(
        self,
        photo: PhotoSource | Decoded,
        names: str | Iterable[str] | None = None,
        strictness: float | None = None,
    ) -> list[Found]:
        """Every instance of a taught object in a scene whose match is at least `strictness`, best first.

        `names` limits the search to those objects. At a strictness of 0, each has at least its best candidate.
        For a video, use `follow`.
        """
        arguments.check_photo(photo)
        return self._search(names, strictness).find(photo)

    def follow(self, names: str | Iterable[str] | None = None, strictness: float | None = None) -> Follower:
        """As `find`, for a camera's frames or a video file."""
        return Follower(self._search(names, strictness))

    def forget(self, name: str, photos: intake.Photos | None = None) -> int:
        """Forgets an object, or only those of its photos that are given again here. Gives the number forgotten."""
        arguments.check_name(name)
        return self._forget(stored_name(name), photos)

    def forget_none(self, photos: intake.Photos | None = None) -> int:
        """As `forget`, for the photos of "none of these"."""
        return self._forget(None, photos)

    def rename(self, name: str, new_name: str) -> None:
        arguments.check_name(name)
        arguments.check_name(new_name)
        with self._changing():
            self._profile.rename(name, new_name)

    def merge(self, profile: str | os.PathLike[str]) -> int:
        """Adds what another profile holds, and gives the number of new photos. A renamed object is still itself."""
        arguments.check_path(profile, "the profile")
        with self._changing():
            return merge(self._profile, Profile.open(profile, must_exist=True))

    def save(self, path: str | os.PathLike[str] | None = None) -> None:
        """Writes the profile, keeping whatever other programs have saved to it since it was opened.

        With a `path`, which must not exist yet, writes there and belongs to that file from then on.
        """
        if path is not None:
            arguments.check_path(path, "the place to save")
        with self._lock:
            self._catch_up()  # Before the file is locked, so that others wait only if there is more to learn.
            self._profile.save(None if path is None else Path(path), before_writing=self._catch_up)
            self._learner.keep_only({photo["sha256"] for photo in self._profile.index.photos()})
            self._recall.keep(self._learner.entries())

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            self._names_by_label = []
            self._profile.refresh()
            yield

    def _teach(self, sources: Mapping[str | None, Sequence[intake.Source]], skip_unreadable: bool) -> Lesson:
        with self._changing():
            lesson, just_taught = lessons.add_photos(
                self._profile,
                sources,
                size=self._bundle.manifest.photo.size,
                preview=self._learner.adapter.preview,
                skip_unreadable=skip_unreadable,
                progress=self._progress,
            )
            self._just_taught |= just_taught
            self._advice = ()
            return lesson

    def _forget(self, name: str | None, photos: intake.Photos | None) -> int:
        photos = None if photos is None else arguments.checked_photos(photos)
        with self._changing():
            count = lessons.forget_photos(self._profile, name, photos)
            self._learner.keep_only({photo["sha256"] for photo in self._profile.index.photos()})
            self._advice = ()
            return count

    def _search(self, names: str | Iterable[str] | None, strictness: float | None) -> Search:
        strictness = self._strictness_or_own(strictness)
        finder_graphs.require(self._bundle.manifest)
        with self._lock:
            adaptation, taught = self._adaptation_and_names()
            asked = None if names is None else arguments.checked_names(names)
            sought = set(taught) if asked is None else {self._profile.find(name)["name"] for name in asked}
        return Search(self._bundle.manifest, self._bundle.run, adaptation.finder, taught, sought, strictness)

    def _strictness_or_own(self, strictness: float | None) -> float:
        if strictness is not None:
            arguments.check_strictness(strictness)
            return strictness
        with self._lock:
            record, model = self._profile.index.calibration, self._bundle.manifest.model.name
            if record and record["model"] != model and not self._has_warned_of_calibration:
                self._has_warned_of_calibration = True
                message = "%s was calibrated for the model %s, so %s uses a strictness of %s. Calibrate it again."
                log.warning(message, self.path, record["model"], model, self.strictness)
            return self.strictness

    def _adaptation_and_names(self) -> tuple[Adaptation, Sequence[str]]:
        """What answering needs. Neither is ever altered, so they may be used once the lock is let go."""
        with self._lock:
            if not self._names_by_label:
                self._catch_up()
            if self._state is None:
                raise FsmError(f"nothing is taught in {self.path}; teach an object first")
            return self._state.adaptation, self._names_by_label

    def _catch_up(self) -> None:
        """Brings the state up to date with the profile, learning only if no state for its photos is at hand."""
        self._names_by_label = []
        with self._profile.reading():
            index = self._profile.index
            names = {record["id"]: record["name"] for record in index.taught()}
            if not names:
                self._state = None
                return
            if self._state is None or self._state.photos_hash != index.photos_hash():
                self._state = self._restore_state() or self._learn_state()
            self._names_by_label = [names[object_id] for object_id in self._state.object_ids]

    def _restore_state(self) -> _AdaptedState | None:
        stored = self._profile.read_state(self._bundle.hash)
        if stored is None:
            return None
        data, object_ids = stored
        index = self._profile.index
        adaptation = self._learner.restore(data, len(object_ids), len(index.none))
        return _AdaptedState(adaptation, object_ids, index.photos_hash()) if adaptation else None

    def _learn_state(self) -> _AdaptedState:
        index = self._profile.index
        teaching_set = TeachingSet.of_profile(self._profile, self._just_taught)
        outcome = pipeline.learn(self._learner, teaching_set, self._progress, refine=index.refine)
        self._just_taught = {}
        self._advice += outcome.advice
        object_ids = [record["id"] for record in index.taught()]
        self._profile.set_state(outcome.adaptation.encode(), self._bundle.hash, object_ids, refined=outcome.is_refined)
        return _AdaptedState(outcome.adaptation, object_ids, index.photos_hash())


def _frames_of(photo: object, label: str) -> list[Decoded]:
    """An error calls a photo that has no path `label`."""
    arguments.check_photo(photo, label)
    if isinstance(photo, str | os.PathLike | Decoded):
        return intake.frames_of(photo)
    return [decode_photo(cast("PhotoSource", photo), copies.SHORT_SIDE, label)]
