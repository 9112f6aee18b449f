"""A classifier as training and evaluation meet it: with a set's photos, and never with a target's label."""

from collections.abc import Sequence
from typing import Any, Protocol

import torch
from torch import Tensor

from fewshot_mobile.data.bundle_learner import BundleLearner
from fewshot_mobile.data.imageset import Photo
from fewshot_mobile.models.base import Model
from fewshot_mobile.models.classifier import AnyClassifier, Verdicts
from fewshot_mobile.models.finder.model import FinderModel
from fewshot_mobile.models.in_memory import InMemoryBundle
from fewshot_mobile.runtime.learning.adaptation import Adaptation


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
    """A `BundleLearner` whose answers are tensors, as those of the other learners are."""

    def __init__(self, bundle: InMemoryBundle) -> None:
        self._learner = BundleLearner(bundle)

    def adapt(self, photos: Sequence[Photo], labels: Sequence[int]) -> Adaptation:
        return self._learner.adapt(photos, labels)

    def predict(self, adaptation: Adaptation, photos: Sequence[Photo]) -> Verdicts:
        answers = self._learner.predict(adaptation, photos)
        return Verdicts(torch.from_numpy(answers.logits), torch.from_numpy(answers.match))


def does_more_than_its_head(model: Model) -> bool:
    """With a finder, the runtime levels each photo. With a judge too, it names by a closer look."""
    return isinstance(model, FinderModel)


def _on_cpu(verdicts: Verdicts) -> Verdicts:
    return Verdicts(verdicts.logits.cpu(), verdicts.match.cpu())
