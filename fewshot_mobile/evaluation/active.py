"""Active learning (thesis, 4.7 and B.2.3): a model picks the photos of a pool that are labelled next."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from fewshot_mobile.data.imageset import ImageClass, Photo
from fewshot_mobile.models.learners import FixedFilmLearner, Learner, PhotoLearner
from fewshot_mobile.runtime.coaching.suggestions import ACQUISITIONS, Acquisition

STEPS = 30
POOL_PHOTOS = 10
Labelled = Sequence[tuple[Photo, int]]


@dataclass(frozen=True)
class Task:
    labelled: Labelled
    tests: Labelled
    pool: Labelled

    @staticmethod
    def draw(classes: Sequence[ImageClass], shots: int, targets: int, rng: random.Random) -> "Task":
        drawn = [rng.sample(each.lazy_photos, min(shots + targets + POOL_PHOTOS, each.size)) for each in classes]
        parts = slice(shots), slice(shots, shots + targets), slice(shots + targets, None)
        made = [[(photo, label) for label, photos in enumerate(drawn) for photo in photos[part]] for part in parts]
        return Task(*(rng.sample(part, len(part)) for part in made))


def with_fixed_film(learner: PhotoLearner, task: Task) -> FixedFilmLearner:
    """A learner whose backbone stays as the task's first labels adapted it."""
    first = learner.adapt(*zip(*task.labelled, strict=True))
    return FixedFilmLearner(learner, first, [photo for photo, _ in (*task.labelled, *task.tests, *task.pool)])


def learning_curve(learner: Learner, task: Task, acquisition: Acquisition | None) -> list[float]:
    """Test accuracy before the first new label and after each. With no `acquisition`, the choice is random."""
    labelled = list(task.labelled)
    pool = list(task.pool)
    curve = []
    tests, answers = zip(*task.tests, strict=True)
    for remaining in reversed(range(min(STEPS, len(pool)) + 1)):
        adaptation = learner.adapt(*zip(*labelled, strict=True))
        right = learner.predict(adaptation, tests).logits.argmax(1) == torch.tensor(answers)
        curve.append(100 * float(right.float().mean()))
        if remaining:
            place = 0  # The pool is shuffled.
            if acquisition:
                logits = learner.predict(adaptation, [photo for photo, _ in pool]).logits
                place = int(ACQUISITIONS[acquisition](logits.double().softmax(1).numpy()).argmax())
            labelled.append(pool.pop(place))
    return curve
