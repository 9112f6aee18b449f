"""Teaches a bundle a set's photos with the runtime's own code, so that it gives what users get. It needs no torch."""

import random
from collections.abc import Sequence
from functools import partial

import numpy as np

from fewshot_mobile.data.answers import Answers
from fewshot_mobile.data.imageset import Photo
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.learning.adaptation import Adaptation
from fewshot_mobile.runtime.learning.learner import Learner
from fewshot_mobile.runtime.learning.teaching_set import TeachingPhoto, TeachingSet
from fewshot_mobile.runtime.photos.copies import SHORT_SIDE
from fewshot_mobile.support.prefetch import prefetched

_LEAST_PROBABILITY = 1e-30


class BundleLearner:
    def __init__(self, bundle: Bundle) -> None:
        self._learner = Learner(bundle)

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

    def predict(self, adaptation: Adaptation, photos: Sequence[Photo]) -> Answers:
        images = prefetched(lambda photo: photo.open(SHORT_SIDE), photos)
        scores = [self._learner.name(adaptation, [image]) for image in images]
        probabilities = np.array([each.probabilities for each in scores], np.float32)
        match = np.array([each.match for each in scores], np.float32)
        return Answers(np.log(probabilities.clip(min=_LEAST_PROBABILITY)), match)
