"""Weighs what the head and the finder say of one place: which taught thing is it, and is it any of them?"""

import itertools
import math

import torch
from torch import Tensor, nn

from fewshot_mobile.models.finder import grids
from fewshot_mobile.runtime.naming.graphs import EVIDENCE

_LIKENESSES = {
    # The usual value, the size of a telling change, and the starting weight.
    "whole": (-0.7, -0.4, 0.6),
    "local": (-0.7, -0.4, 2.5),
    "peak": (0.35, 0.15, 0.0),
    "portrait": (-1.3, -0.6, 2.0),
    "nearest": (-1.5, -0.6, 0.5),
    "odds": (0.0, 4.0, 0.5),
    "heat": (0.0, 3.0, 0.0),
    "best_heat": (0.0, 3.0, 0.0),
}
_OF_THE_GLANCE = {"whole": 1.5, "local": 4.0, "peak": 0.0, "best_heat": 0.5}
"""The likenesses that do not depend on the place, with their starting weights."""
_SHOWS_NOTHING_BELOW = -3.5  # certainty
_HEAD_RANKS_FROM = 0.45
"""A higher balance marks drawings, signs and tiny photos. On validation classes the head alone ranks those better."""
_HEAD_TEMPERATURE = 12.0
_TRAITS = 4
_SETTING = 5
_COMPANY = _TRAITS - 1
_HIDDEN = 16
_USUAL_WITHIN = 2.0
"""The small network sees no more than this. It would overrule evidence that is stronger than any in its trials."""
_ABSENT = -60.0
_LONGEST_LEAD = 12.0
_SIZES = (1, 2.5, 5.5, 11, 24)
"""Calibration shifts the certainty for profiles of each of these sizes."""
_LARGEST_LEARNED = 11.0
"""Trials hold few larger profiles, so nothing that is learned goes by a size beyond it."""
CROWDING = 0.3
"""Beyond it the odds fall with this power of the size, since a stranger has more things to resemble. On validation
classes, 30 and 100 objects then give the false alarms of 10."""


class Judge(nn.Module):
    usual: Tensor
    change: Tensor
    temperature: Tensor
    slope: Tensor
    shifts: Tensor

    def __init__(self) -> None:
        super().__init__()
        usual, change, weights = torch.tensor(list(_LIKENESSES.values())).T
        self.register_buffer("usual", usual.clone(), persistent=False)
        self.register_buffer("change", change.clone(), persistent=False)
        self.register_buffer("temperature", torch.ones(1))
        self.register_buffer("slope", torch.ones(1))
        self.register_buffer("shifts", torch.zeros(len(_SIZES) + 1, 1))
        self.trust = nn.Linear(_SETTING, len(_LIKENESSES) + _TRAITS)
        self.glance = nn.Linear(len(_OF_THE_GLANCE), 1, bias=False)
        inputs = 2 * len(_LIKENESSES) + 1 + _TRAITS + _SETTING + _COMPANY
        self.known = nn.Linear(inputs, 1)
        self.correction = grids.small_network(inputs, _HIDDEN, 1)
        with torch.no_grad():
            for parameter in (*self.trust.parameters(), *self.known.parameters()):
                parameter.zero_()
            self.trust.bias[: len(weights)] = weights
            self.glance.weight[0] = torch.tensor(list(_OF_THE_GLANCE.values()))
            self.known.weight[0, : len(weights)] = weights / 3

    def forward(self, evidence: Tensor) -> tuple[Tensor, Tensor]:
        """[looks, rows, EVIDENCE] -> the logits of the scores and of the matches, both [looks, rows]."""
        logits, certainty = self.uncalibrated(evidence)
        shift = (shift_terms(evidence) @ self.shifts)[..., 0]
        return _or_the_heads(self.temperature * logits, evidence), self.slope * (certainty + shift)

    def uncalibrated(self, evidence: Tensor) -> tuple[Tensor, Tensor]:
        present = _column(evidence, "present")
        likeness = (torch.stack([_column(evidence, name) for name in _LIKENESSES], -1) - self.usual) / self.change
        traits = _traits(evidence)
        setting = _setting(evidence)
        logits = (torch.cat([likeness, traits], -1) * self.trust(setting)[:, None]).sum(-1) + _ABSENT * (1 - present)

        others = present[:, None] * (1 - torch.eye(present.shape[1], device=present.device))  # [looks, rows, rows]
        has_rivals = others.amax(-1, keepdim=True)
        rivals = (logits[:, None] + _ABSENT * (1 - others)).softmax(-1)
        lead = (logits[..., None] - rivals @ logits[..., None]).clamp(-_LONGEST_LEAD, _LONGEST_LEAD) / 4
        compared = has_rivals * torch.cat([likeness - rivals @ likeness, lead], -1)
        shared = torch.cat([setting, _company(traits, present)], -1)
        inputs = torch.cat([likeness, compared, traits, shared[:, None].repeat(1, present.shape[1], 1)], -1)
        correction = self.correction(inputs.clamp(-_USUAL_WITHIN, _USUAL_WITHIN))
        known = (self.known(inputs) + correction)[..., 0].clamp(-15.0, 15.0)
        known = known - CROWDING * (_column(evidence[:, :1], "objects") / _LARGEST_LEARNED).clamp_min(1).log()

        # The odds that it is this object: of being a taught thing at all, and of no rival being the one.
        against = (others * (logits[:, None] - logits[..., None]).clamp_max(30.0).exp()).sum(-1)
        certainty = -(against + (1 + against) * (-known).exp()).log()

        # Where a place shows nothing taught, it was all but chosen by chance, so the glance ranks the objects.
        of_glance = torch.stack([likeness[..., list(_LIKENESSES).index(name)] for name in _OF_THE_GLANCE], -1)
        by_glance = self.glance(of_glance)[..., 0] + _ABSENT * (1 - present)
        shows = (2 * (certainty.amax(1, keepdim=True).detach() - _SHOWS_NOTHING_BELOW)).sigmoid()
        return by_glance + shows * (logits - by_glance), certainty


def shift_terms(evidence: Tensor) -> Tensor:
    """[looks, rows, shifts]: 1; how far the number of objects has come from each size to the next; and 1 / photos."""
    size = _column(evidence, "objects").clamp_min(1).log()
    steps = [(size - math.log(low)) / math.log(high / low) for low, high in itertools.pairwise(_SIZES)]
    scarcity = 1 / _column(evidence, "photos").clamp_min(1)
    return torch.stack([size * 0 + 1, *(step.clamp(0.0, 1.0) for step in steps), scarcity], -1)


def _or_the_heads(logits: Tensor, evidence: Tensor) -> Tensor:
    balance = _column(evidence[:, :1], "balance")
    distance = balance * _column(evidence, "whole") + (1 - balance) * _column(evidence, "local")
    by_head = -_HEAD_TEMPERATURE * distance + _ABSENT * (1 - _column(evidence, "present"))
    return logits + (20 * (balance - _HEAD_RANKS_FROM)).sigmoid() * (by_head - logits)


def _column(evidence: Tensor, name: str) -> Tensor:
    return evidence[..., EVIDENCE.index(name)]


def _traits(evidence: Tensor) -> Tensor:
    """[looks, rows, _TRAITS]: of each object as it was taught, whatever the photo."""
    traits = [
        2 / _column(evidence, "photos").clamp_min(1) - 1,
        2 * (_column(evidence, "spread") + 1.2),
        2 * (_column(evidence, "portrait_spread") + 2),
        2 * (_column(evidence, "neighbour") + 1),
    ]
    return torch.stack(traits, -1)


def _company(traits: Tensor, present: Tensor) -> Tensor:
    """[looks, _COMPANY]: the shortlist's mean spreads and nearness.

    A stranger comes about as near to a taught thing as the taught things come to each other. One object's own
    traits are too noisy to say how near that is.
    """
    return (traits[..., 1:] * present[..., None]).sum(1) / present.sum(1, keepdim=True).clamp_min(1)


def _setting(evidence: Tensor) -> Tensor:
    """[looks, _SETTING]: of the task and of the place."""
    first = evidence[:, 0]
    present = _column(evidence, "present")
    objects = _column(first, "objects").clamp(1.0, _LARGEST_LEARNED)
    setting = [
        4 * (_column(first, "balance") - 0.4),
        2 * (present / _column(evidence, "photos").clamp_min(1)).sum(1) / present.sum(1).clamp_min(1) - 1,
        1 / objects,
        objects.log() / 2 - 1,
        3 * (_column(first, "area").clamp_min(1e-4).sqrt() - 0.5),
    ]
    return torch.stack(setting, -1)
