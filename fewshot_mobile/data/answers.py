"""Puts an episode to a learner, and keeps its answers. It needs no torch."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from fewshot_mobile.data.episodes import Episode
from fewshot_mobile.data.imageset import Photo

Asking = Literal["together", "one by one", "by class"]
"""How the targets are put to a model (thesis, 5.5.3). Only a transductive one can tell the difference."""


@dataclass(frozen=True)
class Answers:
    """[photos, classes] each."""

    logits: NDArray[np.float32]
    match: NDArray[np.float32]

    @property
    def best(self) -> NDArray[np.intp]:
        best: NDArray[np.intp] = self.logits.argmax(1)
        return best

    @property
    def best_match(self) -> NDArray[np.float32]:
        return self.match[np.arange(len(self.match)), self.best]


@dataclass(frozen=True)
class Pair:
    """What two models answer to one episode."""

    episode: Episode
    ours: Answers
    theirs: Answers


class Answerer(Protocol):
    def adapt(self, photos: Sequence[Photo], labels: Sequence[int]) -> Any: ...

    def predict(self, adaptation: Any, photos: Sequence[Photo]) -> Any:
        """Something with the fields of `Answers`, as arrays or as tensors on the CPU."""


def answer(learner: Answerer, episode: Episode, asking: Asking = "together") -> Answers:
    """For the targets, and then the strangers. They are asked shuffled, since a sampler's order is by label."""
    photos = [*episode.targets, *episode.strangers]
    order = random.Random(photos[0].key()).sample(range(len(photos)), len(photos))
    batches = [order] if asking == "together" else [[place] for place in order]
    if asking == "by class":
        labels = [*episode.target_labels, *[-1] * len(episode.strangers)]
        batches = [[place for place in order if labels[place] == label] for label in set(labels)]
    adaptation = learner.adapt(episode.context, episode.context_labels)
    parts = [learner.predict(adaptation, [photos[place] for place in batch]) for batch in batches]
    back = np.argsort([place for batch in batches for place in batch])
    logits = np.concatenate([np.asarray(part.logits) for part in parts])
    match = np.concatenate([np.asarray(part.match) for part in parts])
    return Answers(logits[back], match[back])


def answer_both(ours: Answerer, theirs: Answerer, episode: Episode) -> Pair:
    return Pair(episode, answer(ours, episode), answer(theirs, episode))
