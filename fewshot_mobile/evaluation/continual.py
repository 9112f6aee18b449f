"""Continual learning (thesis, 4.6 and B.2.2): classes arrive a few at a time, and all so far are asked about."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from fewshot_mobile.data.imageset import ImageSet, Photo
from fewshot_mobile.models.classifier import RunningAverages
from fewshot_mobile.models.learners import PhotoLearner

Labelled = tuple[list[Photo], list[int]]
Method = Callable[[Sequence[Labelled]], Iterator[Callable[[], Any]]]
"""Takes each task's context. After each, it yields a function that gives the adaptation to all the classes so far."""


def methods_of(learner: PhotoLearner) -> dict[str, Method]:
    """The ways in which this model can go on learning, by name."""
    methods: dict[str, Method] = {}
    if (empty := learner.model.running_averages()) is not None:
        methods["running averages"] = partial(_by_running_averages, learner, empty)
    methods["relearning"] = partial(_by_relearning, learner)
    return methods


def _by_running_averages(
    learner: PhotoLearner, averages: RunningAverages, contexts: Sequence[Labelled]
) -> Iterator[Callable[[], Any]]:
    for photos, labels in contexts:
        averages = averages.updated(learner.read(photos), learner.labels(labels))
        yield averages.adaptation


def _by_relearning(learner: PhotoLearner, contexts: Sequence[Labelled]) -> Iterator[Callable[[], Any]]:
    all_photos: list[Photo] = []
    all_labels: list[int] = []
    for photos, labels in contexts:
        all_photos = all_photos + photos
        all_labels = all_labels + labels
        yield partial(learner.adapt, all_photos, all_labels)


def run_sequence(
    learner: PhotoLearner,
    images: ImageSet,
    method: Method,
    ways: int,
    shots: int,
    targets: int,
    rng: random.Random,
    every: bool,
) -> list[tuple[float, float]]:
    """Single-head and multi-head accuracy on all classes so far: after `every` task, or only after the last."""
    drawn = [rng.sample(each.lazy_photos, min(shots + targets, each.size)) for each in images.classes]
    tasks = [range(start, min(start + ways, len(drawn))) for start in range(0, len(drawn), ways)]
    contexts = [_part(drawn, classes, slice(shots)) for classes in tasks]
    results = []
    for classes, adapt in zip(tasks, method(contexts), strict=True):
        if every or classes.stop == len(drawn):
            photos, labels = _part(drawn, range(classes.stop), slice(shots, None))
            results.append(head_accuracies(learner.predict(adapt(), photos).logits, torch.tensor(labels), ways))
    return results


def head_accuracies(logits: Tensor, labels: Tensor, ways: int) -> tuple[float, float]:
    """A multi-head learner is told a photo's task, and so chooses among that task's classes alone."""
    of_other_tasks = torch.arange(logits.shape[1]) // ways != labels[:, None] // ways
    single, multi = (each.argmax(1) == labels for each in (logits, logits.masked_fill(of_other_tasks, -torch.inf)))
    return 100 * float(single.float().mean()), 100 * float(multi.float().mean())


def _part(drawn: Sequence[Sequence[Photo]], classes: range, which: slice) -> Labelled:
    pairs = [(photo, label) for label in classes for photo in drawn[label][which]]
    return [photo for photo, _ in pairs], [label for _, label in pairs]
