"""Sets a judge's rule on validation classes, so that an even match means the same for any profile."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from sklearn.linear_model import QuantileRegressor
from torch import Tensor
from torch.nn import functional

from fewshot_mobile.models.namer.judge import Judge, shift_terms
from fewshot_mobile.training.logistic import logistic_regression
from fewshot_mobile.training.namer.questions import Kind
from fewshot_mobile.training.namer.trials import NOT_TAUGHT, Cases

FEWEST_STRANGERS = 30
TRUE_AT = 0.8
"""A match of this is right this often, where `STRANGER_SHARE` of the photos show strangers."""
STRANGER_SHARE = 0.75
"""A camera mostly sees other things. Were they fewer, few false alarms would leave even the weakest name 80% right."""
_STEADINESS = 3.0
"""A shift stays at zero unless false alarms miss their aim by more than so many strangers. One trial can give a few."""
_SLOPES = (0.5, 3.0)


@dataclass(frozen=True)
class _Answers:
    """For each question about one thing, the best object of its surest look."""

    certainty: Tensor
    is_right: Tensor
    is_stranger: Tensor
    is_careful: Tensor
    terms: Tensor
    weight: Tensor
    """Together, a set's strangers have `STRANGER_SHARE` of its weight."""


@torch.no_grad()
def calibrate(judge: Judge, sets: Sequence[Cases], weights: Sequence[float], false_alarms: float) -> None:
    """After this, a match of 0.5 lets through about the share `false_alarms` of careful photos of other things.

    Those pass more often than photos that are taken in passing, so the share holds for both.
    """
    outputs = [judge.uncalibrated(cases.evidence.to(judge.slope.device)) for cases in sets]
    logits, certainties = ([each.cpu() for each in column] for column in zip(*outputs, strict=True))
    parts = map(_answers, logits, certainties, sets, weights)
    answers = _Answers(*map(torch.cat, zip(*(vars(part).values() for part in parts), strict=True)))
    shifts = _shifts(answers, false_alarms)
    judge.shifts.copy_(shifts[:, None])
    judge.slope.fill_(_slope(answers.certainty + answers.terms @ shifts, answers))
    judge.temperature.fill_(_temperature(logits, sets, weights))


def _answers(logits: Tensor, certainty: Tensor, cases: Cases, weight: float) -> _Answers:
    best = logits.argmax(1)
    own = certainty.gather(1, best[:, None])[:, 0]
    surest = torch.full([int(cases.question.max()) + 1], -torch.inf).scatter_reduce(0, cases.question, own, "amax")
    counts = (own == surest[cases.question]) & (cases.kind <= Kind.IN_PASSING)
    is_stranger = cases.truth[counts] == NOT_TAUGHT
    shares = torch.where(is_stranger, STRANGER_SHARE / is_stranger.sum(), (1 - STRANGER_SHARE) / (~is_stranger).sum())
    terms = shift_terms(cases.evidence)[range(len(best)), best][counts]
    is_careful = cases.kind[counts] == Kind.AS_TAKEN
    return _Answers(own[counts], (best == cases.truth)[counts], is_stranger, is_careful, terms, weight * shares)


def _shifts(answers: _Answers, false_alarms: float) -> Tensor:
    """A quantile regression of the strangers' certainty. With too few in careful photos, all of them count."""
    careful = answers.is_stranger & answers.is_careful
    strangers = careful if careful.sum() >= FEWEST_STRANGERS else answers.is_stranger
    if not strangers.any():
        return torch.zeros(answers.terms.shape[1])
    weights = answers.weight[strangers]
    regression = QuantileRegressor(quantile=1 - false_alarms, alpha=_STEADINESS / len(weights))
    regression.fit(answers.terms[strangers, 1:], answers.certainty[strangers], (weights / weights.mean()).numpy())
    return -torch.tensor([regression.intercept_, *regression.coef_]).float()


def _slope(certainty: Tensor, answers: _Answers) -> float:
    """The false alarms fix where a match is even, so the slope can make only one other match true."""
    evidence = torch.stack([certainty.clamp(-6, 6), torch.ones_like(certainty)], 1).double()
    rise, offset = logistic_regression(evidence, answers.is_right.double(), answers.weight.double()).tolist()
    wanted = math.log(TRUE_AT / (1 - TRUE_AT))
    return min(max(wanted * rise / max(wanted - offset, 1e-3), _SLOPES[0]), _SLOPES[1])


def _temperature(logits: Sequence[Tensor], sets: Sequence[Cases], weights: Sequence[float]) -> float:
    factors = torch.logspace(-1, 1, 41, base=3)
    losses = 1e-6 * factors.log().abs()  # With nothing to go by, it stays at 1.
    for own, cases, weight in zip(logits, sets, weights, strict=True):
        if (is_known := cases.truth >= 0).any():
            each = [functional.cross_entropy(factor * own[is_known], cases.truth[is_known]) for factor in factors]
            losses += weight * torch.stack(each)
    return float(factors[losses.argmin()])
