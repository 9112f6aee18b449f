"""Measures what a user would see of a bundle's errors: the scores and matches that it gives for the golden photos."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.runtime.finding.finder import Finder
from fewshot_mobile.runtime.finding.graphs import LOCATE
from fewshot_mobile.runtime.heads.protocol import Array
from fewshot_mobile.runtime.learning.learner import Learner
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet
from fewshot_mobile.runtime.naming.graphs import JUDGE
from fewshot_mobile.runtime.photos.images import prepare
from fewshot_mobile.runtime.photos.levelling import levelled
from fsm_export.checks import finding_task, naming_task
from fsm_export.checks.guiding import Guide, RunBy, Stage
from fsm_export.checks.parity import Check, RunGraph, Tensors, largest_difference

ANSWER_TOLERANCE = 0.05
"""Of a score or a match, which run from 0 to 1."""


def check_golden_answers(name: str, run: RunGraph, manifest: Manifest, golden: Tensors) -> Check:
    """All that is taught is the bundle's own. Only the places that get a closer look are PyTorch's."""
    errors = _of_the_head(run, manifest, golden)
    if manifest.finder:
        taught = finding_task.teach(run, manifest, golden)
        errors |= _of_the_finder(run, manifest, golden, taught)
        if JUDGE in manifest.graphs:
            errors |= _of_the_judge(run, manifest, golden, taught)
    return Check(name, errors, ANSWER_TOLERANCE)


def _of_the_head(run: RunGraph, manifest: Manifest, golden: Tensors) -> dict[str, float]:
    learner = Learner(RunBy(run, manifest))
    teaching_set = TeachingSet.of_pixels(golden["teach.photos"], golden["teach.labels"].tolist())
    adaptation = learner.fit(learner.describe(teaching_set))
    asked = [prepare(Image.fromarray(photo), manifest.photo.size) for photo in golden["ask.photos"]]
    answers = [learner.answer(adaptation, [photo]) for photo in asked]
    scores = np.stack([answer.probabilities for answer in answers])
    match = np.stack([answer.match for answer in answers])
    return {
        "the head's scores": largest_difference(scores, golden["answer.scores"]),
        "the head's matches": largest_difference(match, golden["answer.match"]),
    }


def _of_the_finder(run: RunGraph, manifest: Manifest, golden: Tensors, taught: Tensors) -> dict[str, float]:
    objects = finding_task.objects_in(golden)
    guide = Guide(run, golden, {LOCATE: Stage("find.scan", ("heat", "boxes"), objects)})
    finder = Finder(manifest, guide.run, finding_task.state_in(taught), range(objects))
    hits = finder.find(levelled(Image.fromarray(golden["find.scene"])))
    found = _best_matches(np.array([hit.label for hit in hits]), np.array([hit.odds for hit in hits], np.float32))
    expected = _best_matches(golden["find.hits.labels"], golden["find.hits.odds"])
    return {"the finder's matches": largest_difference(found, expected)}


def _of_the_judge(run: RunGraph, manifest: Manifest, golden: Tensors, taught: Tensors) -> dict[str, float]:
    adaptation = naming_task.own_adaptation(run, manifest, golden, taught)
    found = naming_task.at_golden_places(run, manifest, golden, adaptation)
    logits, certainty = "name.judge.logits", "name.judge.certainty"
    return {
        "the judge's scores": largest_difference(_shares(found[logits]), _shares(golden[logits])),
        "the judge's matches": largest_difference(_chance(found[certainty]), _chance(golden[certainty])),
    }


def _best_matches(labels: NDArray[np.int32], odds: Array) -> Array:
    """One for each object. A search gives each at least one hit."""
    return _chance(np.array([odds[labels == label].max() for label in np.unique(labels)]))


def _chance(odds: Array) -> Array:
    chance: Array = np.exp(-np.logaddexp(0, -odds))
    return chance


def _shares(logits: Array) -> Array:
    shares: Array = np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))
    return shares
