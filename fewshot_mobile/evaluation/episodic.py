"""Scores a model on episodes of unseen classes, as a user would meet it: adapted afresh to each one."""

import random
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fewshot_mobile.data.answers import Answerer, Asking, answer
from fewshot_mobile.data.episodes import Episode, EpisodeShape, Sampler, check_sizes
from fewshot_mobile.data.held_out import STRANGERS
from fewshot_mobile.data.imageset import ImageSet
from fewshot_mobile.evaluation.figures import Figure
from fewshot_mobile.runtime.results import DEFAULT_STRICTNESS, Report

CALIBRATION_BINS = 10


def draw_episodes(
    images: ImageSet, shape: EpisodeShape, count: int, seed: int, strict: bool = False, strangers: int = STRANGERS
) -> list[Episode]:
    """Unless `strict`, a class with too few photos gives all but one as its context."""
    check_sizes(images, shape if strict else EpisodeShape(shape.ways), "test")
    sampler = Sampler(images, shape)
    return [sampler.draw(random.Random(f"{seed} {number}"), strangers) for number in range(count)]


def percentages(episode: Episode, best: ArrayLike, match: ArrayLike) -> dict[str, float]:
    """`accuracy`; `named`, which is right and announced too; and `false_alarms`, the strangers that get a name."""
    known = len(episode.targets)
    right = np.asarray(best)[:known] == episode.target_labels
    announced = np.asarray(match) >= DEFAULT_STRICTNESS
    outcomes = {"accuracy": right, "named": right & announced[:known], "false_alarms": announced[known:]}
    return {name: 100 * float(hits.mean()) for name, hits in outcomes.items() if len(hits)}


def calibration_error(confidence: ArrayLike, right: ArrayLike) -> float:
    """The expected gap between confidence and accuracy over equal bins, as a percentage."""
    confidence = np.asarray(confidence)
    bins = (CALIBRATION_BINS * confidence).astype(int).clip(max=CALIBRATION_BINS - 1)
    gaps = np.bincount(bins, confidence - np.asarray(right))
    return 100 * float(np.abs(gaps).sum()) / len(bins)


def evaluate(
    learner: Answerer,
    episodes: Sequence[Episode],
    report: Report = lambda line, share: None,
    asking: Asking = "together",
) -> dict[str, Figure]:
    """The `percentages`, the negative log-likelihood of a target's label, and the calibration error of all targets."""
    rows = []
    losses = []
    confidences = []
    hits = []
    for episode in episodes:
        answers = answer(learner, episode, asking)
        labels = np.array(episode.target_labels)
        logits = answers.logits[: len(labels)].astype(float)
        log_probabilities = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        rows.append(percentages(episode, answers.best, answers.best_match))
        losses.append(-float(log_probabilities[np.arange(len(labels)), labels].mean()))
        confidences.append(np.exp(log_probabilities.max(1)))
        hits.append(answers.best[: len(labels)] == labels)
        report("evaluating", len(rows) / len(episodes))
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: Figure.of([row[name] for row in rows if name in row]) for name in names} | {
        "nll": Figure.of(losses, decimals=3),
        "calibration_error": Figure(calibration_error(np.concatenate(confidences), np.concatenate(hits)), None),
    }
