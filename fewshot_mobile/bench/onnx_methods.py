"""Amortized teaching and FiLM fine-tuning as an app runs them: a bundle's graphs, one photo a call."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from fewshot_mobile.bench import whole_model
from fewshot_mobile.bench.method import (
    AMORTIZED,
    FILM_BEHIND_TRUNK,
    HEAD_ALONE,
    ONNX_RUNTIME,
    Method,
    Photos,
    Predictor,
)
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.learning import film_descent
from fewshot_mobile.runtime.learning.adaptation import Adaptation
from fewshot_mobile.runtime.learning.learner import DescribedSet, Learner
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet
from fewshot_mobile.runtime.naming.graphs import JUDGE


def onnx_methods(bundle: Bundle, steps: Sequence[int]) -> list[Method]:
    tuned = partial(Method, FILM_BEHIND_TRUNK, ONNX_RUNTIME, partial(_fine_tuned, bundle))
    has_judge = JUDGE in bundle.manifest.graphs
    whole = [Method(AMORTIZED, ONNX_RUNTIME, partial(whole_model.amortized, bundle))] if has_judge else []
    return [
        *whole,
        Method(HEAD_ALONE if has_judge else AMORTIZED, ONNX_RUNTIME, partial(_head_alone, bundle)),
        *(tuned(count, film_descent.LEARNING_RATE) for count in steps),
    ]


def _head_alone(
    bundle: Bundle, photos: Photos, labels: Sequence[int], stops: Sequence[int], rate: float
) -> Iterator[Predictor]:
    learner = Learner(bundle)
    described = learner.describe(TeachingSet.of_pixels(photos.pixels, labels))
    yield _predictor(learner, learner.fit(described))


def _fine_tuned(
    bundle: Bundle, photos: Photos, labels: Sequence[int], stops: Sequence[int], rate: float
) -> Iterator[Predictor]:
    learner = Learner(bundle)
    teaching_set = TeachingSet.of_pixels(photos.pixels, labels)
    graphs = bundle.manifest.graphs
    trunks = [learner.trunk.run(photo) for photo in photos.pixels]
    identity = np.zeros(graphs["film_generator"].output_shapes["film"], np.float32)
    steps = film_descent.fine_tune(bundle.run, graphs, trunks, labels, identity, stops[-1], rate)
    for step, (film, _) in enumerate(steps, 1):
        if step in stops:
            features = [bundle.run("classifier", {**trunk, "film": film}) for trunk in trunks]
            yield _predictor(learner, learner.fit(DescribedSet(teaching_set, film, features)))


def _predictor(learner: Learner, adaptation: Adaptation) -> Predictor:
    return lambda asked: np.array(
        [learner.answer(adaptation, [photo]).probabilities for photo in asked.pixels], np.float32
    )
