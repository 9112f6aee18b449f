"""Teaching and naming by the runtime's own code, with the finder's views, the closer look and the judge."""

from collections.abc import Iterator, Sequence

import numpy as np

from fewshot_mobile.bench.method import Photos, Predictor
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.learning.learner import Learner
from fewshot_mobile.runtime.learning.spooled_tensors import Floats
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet


def amortized(
    bundle: Bundle, photos: Photos, labels: Sequence[int], stops: Sequence[int], rate: float
) -> Iterator[Predictor]:
    yield taught(bundle, photos, labels)


def taught(bundle: Bundle, photos: Photos, labels: Sequence[int], film: Floats | None = None) -> Predictor:
    """Under `film`, or else under the one that the bundle generates."""
    learner = Learner(bundle)
    teaching_set = TeachingSet.of_images(photos.images, labels)
    described = learner.describe(teaching_set) if film is None else learner.describe_under(film, teaching_set)
    adaptation = learner.adapt(described)
    return lambda asked: np.array([learner.name(adaptation, [each]).probabilities for each in asked.images], np.float32)
