"""The larger task by which an 8-bit bundle is judged: its answers must be PyTorch's. Checking needs no torch."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.runtime.heads.registry import head_of
from fewshot_mobile.runtime.learning.learner import Learner
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet
from fsm_export.checks.guiding import RunBy
from fsm_export.checks.parity import RunGraph, Tensors, adapt, through_trunk

UNCHANGED = 0.98


@dataclass(frozen=True)
class Agreement:
    """One way of running a bundle, and how many of its answers are PyTorch's."""

    name: str
    same: int
    asked: int

    @property
    def passed(self) -> bool:
        return self.same >= UNCHANGED * self.asked

    def __str__(self) -> str:
        verdict = "meets" if self.passed else "misses"
        return (
            f"{self.name}: {self.same} of {self.asked} answers unchanged, which {verdict} the limit of {UNCHANGED:.0%}"
        )


def pack(photos: list[Image.Image]) -> NDArray[np.uint8]:
    """Square photos, one below the other, as the bytes of one JPEG. Plain pixels would outweigh small graphs."""
    file = io.BytesIO()
    Image.fromarray(np.concatenate([np.asarray(photo) for photo in photos])).save(file, "JPEG", quality=80)
    return np.frombuffer(file.getvalue(), np.uint8)


def unpack(data: NDArray[Any]) -> NDArray[np.uint8]:
    with Image.open(io.BytesIO(data.tobytes()), formats=["JPEG"]) as strip:
        return np.asarray(strip).reshape(-1, strip.width, strip.width, 3)


def check_answers(name: str, run: RunGraph, manifest: Manifest, golden: Tensors) -> Agreement:
    photos = unpack(golden["trial.photos"])
    labels = golden["trial.labels"].tolist()
    taught = [through_trunk(run, manifest, photo) for photo in photos[: len(labels)]]
    adapted = adapt(run, manifest, taught)
    film = {"film": adapted["film"]} if "film" in adapted else {}
    head = head_of(manifest, run)
    state = head.fit([run("classifier", {**each, **film}) for each in taught], labels)
    asked = (run("classifier", {**through_trunk(run, manifest, photo), **film}) for photo in photos[len(labels) :])
    best = np.array([head.score(state, head.pool([features])).probabilities.argmax() for features in asked])
    return Agreement(name, int((best == golden["trial.best"]).sum()), len(best))


def check_names(name: str, run: RunGraph, manifest: Manifest, golden: Tensors) -> Agreement:
    """As `check_answers`, which asks only the head, for a bundle that has a judge."""
    best = judged_answers(run, manifest, golden)
    return Agreement(f"{name}, naming", int((best == golden["trial.judged"]).sum()), len(best))


def judged_answers(run: RunGraph, manifest: Manifest, golden: Tensors) -> NDArray[np.int32]:
    """The best object for each asked photo, as a user gets it. Nothing guides the loop."""
    photos = unpack(golden["trial.photos"])
    labels = golden["trial.labels"].tolist()
    learner = Learner(RunBy(run, manifest))
    adaptation = learner.adapt(learner.describe(TeachingSet.of_pixels(photos[: len(labels)], labels)))
    answers = [learner.name(adaptation, [Image.fromarray(photo)]) for photo in photos[len(labels) :]]
    return np.array([answer.probabilities.argmax() for answer in answers], np.int32)
