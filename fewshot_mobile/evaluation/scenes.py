"""Scores finding on a scene set. It needs only the runtime, so an ONNX bundle is scored without torch.

A trial is one photo and one taught object. The object's candidate is its best one in that photo, and is announced
when its match reaches the strictness.
"""

import os
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewshot_mobile.data.scene_sets import Box, Scene, SceneSet, evenly_spaced
from fewshot_mobile.evaluation.comparison import Difference
from fewshot_mobile.evaluation.rates import Rate, rate_of
from fewshot_mobile.runtime.bundle.model_lookup import resolve_bundle
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.finding.boxes import overlap
from fewshot_mobile.runtime.recognizer import Recognizer
from fewshot_mobile.runtime.results import Found, Report
from fewshot_mobile.support.errors import FsmError

BOXED_FROM = 0.5  # intersection over union

Find = Callable[[Path], Iterable[Found]]
"""Every candidate in a photo, however weak."""


@dataclass(frozen=True)
class Trial:
    photo: str
    name: str
    is_present: bool
    match: float | None
    """None if there is no candidate."""
    is_pointed: bool = False
    """Whether the middle of the candidate lies on an instance of the object."""
    overlap: float = 0.0
    """The candidate's intersection over union with the instance that it fits best."""

    def is_announced(self, strictness: float) -> bool:
        return self.match is not None and self.match >= strictness

    def is_found(self, strictness: float) -> bool:
        return self.is_pointed and self.is_announced(strictness)


def bundle_that_finds(model: str | os.PathLike[str] | None) -> Bundle:
    bundle = Bundle.open(resolve_bundle(model))
    if bundle.manifest.finder is None:
        raise FsmError(
            f"the model {model or bundle.manifest.model.name} can name things, but has no finder, so it cannot be "
            "scored on scenes; evaluate a model that has one, such as fast, or give an image set"
        )
    return bundle


@contextmanager
def taught(bundle: Bundle, photos: Mapping[str, Sequence[Path]]) -> Iterator[Recognizer]:
    """In a profile of its own, which is never saved."""
    with tempfile.TemporaryDirectory() as scratch:
        recognizer = Recognizer.open(Path(scratch, "scenes.fsm"), bundle.folder)
        for name, paths in photos.items():
            recognizer.teach(name, paths)
        recognizer.learn()
        yield recognizer


def scenes_of_others(own: SceneSet, sets: Iterable[SceneSet], most: int) -> list[Scene]:
    """At most so many of each other set, as photos in which this set's objects are absent."""
    mine = {scene.path.resolve() for scene in own.scenes}
    others = [scene for each in sets for scene in evenly_spaced(each.scenes, most)]
    return [scene for scene in others if scene.path.resolve() not in mine]


def run_trials(find: Find, scene_set: SceneSet, elsewhere: Sequence[Scene], report: Report) -> list[Trial]:
    """An object is present where the set has a box of it, and absent `elsewhere`, unless that has a box of it too.

    With nothing elsewhere, it is taken to be absent from the set's scenes that have no box of it. That is a weaker
    test, since it may only be unlabelled there.
    """
    names = list(scene_set.teach)
    asked = [(scene, list(scene.boxes) if elsewhere else names) for scene in scene_set.scenes]
    asked += [(scene, [name for name in names if name not in scene.boxes]) for scene in elsewhere]
    trials = []
    for place, (scene, sought) in enumerate(asked):
        report(f"{scene_set.name}: finding in {scene.path.name}", place / len(asked))
        if sought:
            trials += trials_in(scene, sought, find(scene.path))
    return trials


def trials_in(scene: Scene, names: Collection[str], candidates: Iterable[Found]) -> list[Trial]:
    best: dict[str, Found] = {}
    for candidate in sorted(candidates, key=lambda each: -each.match):
        best.setdefault(candidate.name, candidate)
    return [_trial(scene, name, best.get(name)) for name in names]


def rates_of(trials: Sequence[Trial], strictness: float) -> dict[str, Rate | None]:
    return {name: rate_of(outcomes) for name, outcomes in _outcomes(trials, strictness).items()}


def differences_of(ours: Sequence[Trial], theirs: Sequence[Trial], strictness: float) -> dict[str, Difference]:
    """Between two models' results on the same trials. The interval is over photos, whose trials go together."""
    their_outcomes = _outcomes(theirs, strictness)
    differences = {}
    for name, outcomes in _outcomes(ours, strictness).items():
        by_photo: dict[str, list[int]] = {}
        for (photo, we), (_, they) in zip(outcomes, their_outcomes[name], strict=True):
            by_photo.setdefault(photo, []).append(100 * (we - they))
        if by_photo:
            percent = 100 * sum(counts for _, counts in outcomes) / len(outcomes)
            change = sum(map(sum, by_photo.values())) / len(outcomes)
            # A photo weighs by its number of trials, so each stands for its pull on the mean.
            scale = len(by_photo) / len(outcomes)
            changes = [change + scale * (sum(own) - change * len(own)) for own in by_photo.values()]
            differences[name] = Difference.of(name, percent, percent - change, changes)
    return differences


def _outcomes(trials: Sequence[Trial], strictness: float) -> dict[str, list[tuple[str, bool]]]:
    """The first four are of the trials in which the object is present, and the last of the others."""
    present = [trial for trial in trials if trial.is_present]
    absent = [trial for trial in trials if not trial.is_present]
    return {
        "pointed": [(each.photo, each.is_pointed) for each in present],
        "found": [(each.photo, each.is_found(strictness)) for each in present],
        "boxed": [(each.photo, each.is_found(strictness) and each.overlap >= BOXED_FROM) for each in present],
        "misled": [(each.photo, each.is_announced(strictness) and not each.is_pointed) for each in present],
        "false_alarms": [(each.photo, each.is_announced(strictness)) for each in absent],
    }


def _trial(scene: Scene, name: str, candidate: Found | None) -> Trial:
    photo = str(scene.path)
    instances = scene.boxes.get(name)
    if candidate is None or not instances:
        return Trial(photo, name, bool(instances), candidate.match if candidate else None)
    box = np.array(_corners(candidate.box))
    truths = np.array([_corners(each) for each in instances])
    middle = (box[:2] + box[2:]) / 2
    is_pointed = ((truths[:, :2] <= middle) & (middle <= truths[:, 2:])).all(1).any()
    # Rounded, since `overlap` guards its division, which would put an exact half just below the mark.
    return Trial(photo, name, True, candidate.match, bool(is_pointed), round(float(overlap(truths, box).max()), 6))


def _corners(box: Box) -> list[float]:
    x, y, width, height = map(float, box)
    return [x, y, x + width, y + height]
