"""A classifier as training and evaluation meet it: with a set's photos, and never with a target's label."""

import random
from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from fewshot_mobile.data.imageset import Photo
from fewshot_mobile.models.base import Model
from fewshot_mobile.models.classifier import AnyClassifier, Verdicts
from fewshot_mobile.models.finder.model import FinderModel
from fewshot_mobile.models.in_memory import InMemoryBundle
from fewshot_mobile.runtime.learning import learner as runtime
from fewshot_mobile.runtime.learning.adaptation import Adaptation
from fewshot_mobile.runtime.learning.teaching_set import TeachingPhoto, TeachingSet
from fewshot_mobile.runtime.photos.copies import SHORT_SIDE
from fewshot_mobile.support.prefetch import prefetched

_LEAST_PROBABILITY = 1e-30


class Learner(Protocol):
    def adapt(self, photos: Sequence[Photo], labels: Sequence[int]) -> Any: ...

    def predict(self, adaptation: Any, photos: Sequence[Photo]) -> Verdicts:
        """They are on the CPU."""


class PhotoLearner:
    """Runs any classifier on photos, without gradients."""

    def __init__(self, model: AnyClassifier) -> None:
        self.model = model
        self.read = model.photo_reader()

    def labels(self, labels: Sequence[int]) -> Tensor:
        return torch.tensor(labels, device=self.model.device)

    @torch.no_grad()
    def adapt(self, photos: Sequence[Photo], labels: Sequence[int]) -> Any:
        return self.model.adapt(self.read(photos), self.labels(labels))

    @torch.no_grad()
    def predict(self, adaptation: Any, photos: Sequence[Photo]) -> Verdicts:
        return _on_cpu(self.model.predict(adaptation, self.read(photos)))


class FixedFilmLearner:
    """Its backbone stays as one adaptation left it, so that only the head is fitted again. It knows only `photos`."""

    def __init__(self, learner: PhotoLearner, adaptation: Any, photos: Sequence[Photo]) -> None:
        self._learner = learner
        self._adaptation = adaptation
        self._rows = {photo: row for row, photo in enumerate(photos)}
        self._features = learner.model.extract(adaptation, learner.read(photos))

    @torch.no_grad()
    def adapt(self, photos: Sequence[Photo], labels: Sequence[int]) -> Any:
        return self._learner.model.refit(self._adaptation, self._select(photos), self._learner.labels(labels))

    @torch.no_grad()
    def predict(self, adaptation: Any, photos: Sequence[Photo]) -> Verdicts:
        return _on_cpu(self._learner.model.score(adaptation, self._select(photos)))

    def _select(self, photos: Sequence[Photo]) -> Any:
        return self._learner.model.select(self._features, torch.tensor([self._rows[photo] for photo in photos]))


class RuntimeLearner:
    """Teaches and names with the runtime's own code, so that it gives what users get."""

    def __init__(self, bundle: InMemoryBundle) -> None:
        self._learner = runtime.Learner(bundle)

    def adapt(self, photos: Sequence[Photo], labels: Sequence[int]) -> Adaptation:
        taught = [
            TeachingPhoto(photo.key(), label, partial(photo.open, SHORT_SIDE))
            for photo, label in zip(photos, labels, strict=True)
        ]
        # As a profile's hashes do, since the finder takes only an object's first photos.
        random.Random(0).shuffle(taught)
        taught.sort(key=lambda photo: photo.label)
        described = self._learner.describe(TeachingSet(tuple(map(str, range(max(labels) + 1))), tuple(taught)))
        return self._learner.adapt(described) if self._learner.namer else self._learner.fit(described)

    def predict(self, adaptation: Adaptation, photos: Sequence[Photo]) -> Verdicts:
        images = prefetched(lambda photo: photo.open(SHORT_SIDE), photos)
        answers = [self._learner.name(adaptation, [image]) for image in images]
        probabilities = torch.from_numpy(np.stack([answer.probabilities for answer in answers])).float()
        match = torch.from_numpy(np.stack([answer.match for answer in answers])).float()
        return Verdicts(probabilities.clamp_min(_LEAST_PROBABILITY).log(), match)


def does_more_than_its_head(model: Model) -> bool:
    """With a finder, the runtime levels each photo. With a judge too, it names by a closer look."""
    return isinstance(model, FinderModel)


def _on_cpu(verdicts: Verdicts) -> Verdicts:
    return Verdicts(verdicts.logits.cpu(), verdicts.match.cpu())
