"""What closer looks say, and how a sure one keeps a part of its thing from passing for another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewshot_mobile.runtime.finding.boxes import Boxes, share_inside
from fewshot_mobile.runtime.heads.protocol import Array

SURE_FROM = 1.0  # a look's odds
PART_ABOVE = 0.5
SUPPORT = 2.0  # for each unit by which the whole is surer than the part
MOST_SUPPORT = 6.0


@dataclass(frozen=True)
class Look:
    """What a closer look at one place says of every taught row, "none of these" included."""

    odds: Array  # [rows]
    boxes: Boxes  # [rows, 4]
    claim: float = -np.inf
    """The odds that the place is a part of a thing that another look saw."""


def with_claims(looks: Sequence[Look]) -> list[Look]:
    """A dog's ear, seen alone, may be most like another dog. It lies within a surer sighting, which adds to its odds.

    A small thing that lies on a large one keeps its name, since in its own look the large one is far behind.
    """
    if not looks:
        return []
    odds = np.array([look.odds for look in looks])
    leaders = odds.argmax(1)
    best = odds.max(1)
    boxes = np.array([look.boxes[leader] for look, leader in zip(looks, leaders, strict=True)])

    # Each of these is [part, whole].
    surer_by = best - best[:, None]
    is_part = (share_inside(boxes[:, None], boxes) > PART_ABOVE) & (surer_by > 0)
    may_claim = is_part & (best >= SURE_FROM) & (leaders != leaders[:, None])
    supported = odds[:, leaders] + np.minimum(SUPPORT * surer_by, MOST_SUPPORT)
    claims = np.where(may_claim, supported, -np.inf).max(1)
    return [replace(look, claim=claim) for look, claim in zip(looks, claims.tolist(), strict=True)]
