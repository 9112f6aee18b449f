"""Runs a bundle's graphs and its head: a teaching set gives an adaptation, and an adaptation answers a photo."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from fewshot_mobile.runtime.bundle.opening import Bundle, Tensors
from fewshot_mobile.runtime.finding.views import ViewMaker
from fewshot_mobile.runtime.heads.protocol import Array, Features, Scores, State
from fewshot_mobile.runtime.heads.registry import head_of
from fewshot_mobile.runtime.learning.adaptation import Adaptation
from fewshot_mobile.runtime.learning.adapters import ADAPTERS
from fewshot_mobile.runtime.learning.recall import Entries, Recalled, nothing
from fewshot_mobile.runtime.learning.spooled_tensors import Floats, SpooledTensors, new_spool
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet
from fewshot_mobile.runtime.learning.trunk import Trunk, TrunkOutputs
from fewshot_mobile.runtime.naming import gallery
from fewshot_mobile.runtime.naming.graphs import JUDGE
from fewshot_mobile.runtime.naming.namer import Namer
from fewshot_mobile.runtime.photos.images import Pixels, prepare
from fewshot_mobile.runtime.results import Progress, no_progress
from fewshot_mobile.support.errors import FsmError


@dataclass(frozen=True)
class DescribedSet:
    """A teaching set with a film, and under that film the classifier's outputs for each of its photos."""

    teaching_set: TeachingSet
    film: Floats | None
    features: Sequence[Features]

    def select(self, places: Sequence[int]) -> "DescribedSet":
        return DescribedSet(self.teaching_set.select(places), self.film, [self.features[place] for place in places])


class Learner:
    """Keeps only what does not depend on the task, so that more teaching does not repeat it."""

    def __init__(self, bundle: Bundle, recalled: Recalled = nothing) -> None:
        self.bundle = bundle
        self.trunk = Trunk(bundle, recalled)
        self.adapter = ADAPTERS[bundle.manifest.adapter](bundle, self.trunk)
        self.head = head_of(bundle.manifest, bundle.run)
        self._view_maker = ViewMaker(bundle, self.trunk, recalled) if bundle.manifest.finder else None
        self.namer = Namer(bundle.manifest, bundle.run) if JUDGE in bundle.manifest.graphs else None

    def keep_only(self, keys: Collection[str]) -> None:
        """Drops what was computed from any other photo."""
        self.adapter.keep_only(keys)
        self.trunk.keep_only(keys)
        if self._view_maker:
            self._view_maker.keep_only(keys)

    def entries(self) -> Entries:
        """What is kept, for a later process to recall. The views come first, since they save most for their size."""
        return {**(self._view_maker.entries() if self._view_maker else {}), **self.trunk.entries()}

    def describe(self, teaching_set: TeachingSet, progress: Progress = no_progress) -> DescribedSet:
        """Under the film that the bundle generates for the set."""
        self.keep_only({photo.key for photo in teaching_set.photos})
        film = self.adapter.film(teaching_set.photos_of_objects, progress)
        return self.describe_under(film, teaching_set, progress)

    def describe_under(
        self, film: Floats | None, teaching_set: TeachingSet, progress: Progress = no_progress
    ) -> DescribedSet:
        spool = new_spool()
        features: list[Features] = []
        inputs = (_with_film(outputs, film) for outputs in self.trunk.in_turn(teaching_set.photos))
        for done, outputs in enumerate(self.bundle.run_each("classifier", inputs), 1):
            self._check_finite(outputs.values())
            features.append(SpooledTensors(spool, str(done), outputs))
            progress("Learning", done, len(teaching_set.photos))
        return DescribedSet(teaching_set, film, features)

    def adapt(self, described: DescribedSet, progress: Progress = no_progress) -> Adaptation:
        """All that `name` and a finder need."""
        finder = self.finder_state(described.teaching_set, progress)
        portraits = gallery.fit(finder, len(described.teaching_set.names)) if self.namer else {}
        return replace(self.fit(described), finder=finder, gallery=portraits)

    def fit(self, described: DescribedSet) -> Adaptation:
        """Only the head, which is all that `answer` needs."""
        try:
            with np.errstate(all="ignore"):
                state = self.head.fit(described.features, described.teaching_set.labels)
        except np.linalg.LinAlgError:
            raise self._not_finite() from None
        self._check_finite(state.values())
        return Adaptation(described.film, state)

    def finder_state(self, teaching_set: TeachingSet, progress: Progress = no_progress) -> State:
        """Empty for a bundle that cannot find."""
        state = self._view_maker.state(teaching_set, progress) if self._view_maker else {}
        self._check_finite(state.values())
        return state

    def restore(self, data: bytes, objects: int, none_photos: int) -> Adaptation | None:
        """A stored adaptation, or None unless it is what this bundle and head give for so many objects."""
        classifier = self.bundle.manifest.graphs["classifier"]
        finder = self._view_maker.state_shapes(objects, none_photos) if self._view_maker else {}
        adaptation = Adaptation.decode(
            data,
            film=classifier.input_shapes.get("film"),
            head=self.head.state_shapes(classifier.output_shapes, objects, none_photos),
            finder=finder,
            gallery=gallery.state_shapes(finder, objects) if self.namer else {},
        )
        if adaptation is None or not self.head.accepts(adaptation.head):
            return None
        return adaptation if self._view_maker is None or self._view_maker.accepts(adaptation.finder) else None

    def name(self, adaptation: Adaptation, frames: Sequence[Image.Image]) -> Scores:
        """The bundle's best answer. `frames` is one photo, or a video's frames with the sharpest first."""
        if self.namer is None:
            return self.answer(adaptation, (prepare(frame, self.bundle.manifest.photo.size) for frame in frames))
        with np.errstate(all="ignore"):
            glance, looks = self.namer.examine(adaptation, frames[0])
            self._check_finite(look.evidence for look in looks)  # The judge's clamps may hide an overflow.
            return self._checked(self.namer.decide(glance, looks))

    def answer(self, adaptation: Adaptation, frames: Iterable[Pixels]) -> Scores:
        """The head's own answer, with no closer look. It takes those of the frames that it wants."""
        features = (self._classify(self.trunk.run(self.trunk.levelled(each)), adaptation.film) for each in frames)
        with np.errstate(all="ignore"):
            return self._checked(self.head.score(adaptation.head, self.head.pool(features)))

    def _checked(self, scores: Scores) -> Scores:
        self._check_finite(part for part in (scores.probabilities, scores.match, scores.boxes) if part is not None)
        return scores

    def _classify(self, trunk_outputs: TrunkOutputs, film: Floats | None) -> Tensors:
        outputs = self.bundle.run("classifier", _with_film(trunk_outputs, film))
        self._check_finite(outputs.values())
        return outputs

    def _check_finite(self, values: Iterable[Array]) -> None:
        if not all(np.isfinite(value).all() for value in values):
            raise self._not_finite()

    def _not_finite(self) -> FsmError:
        return FsmError(f"the bundle {self.bundle.folder} gave numbers that are not finite; export it again in float32")


def _with_film(trunk_outputs: TrunkOutputs, film: Floats | None) -> TrunkOutputs:
    return trunk_outputs if film is None else {**trunk_outputs, "film": film}
