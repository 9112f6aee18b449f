"""The strictness that meets a goal for false alarms, by split conformal prediction.

A new stranger is as likely to take any of the n + 1 places among n like it. So a strictness that lets through k of
those n lets it through with a chance of at most (k + 1) / (n + 1).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

LEAST_PHOTOS = 10
"""Of the taught objects. With fewer, the share that is named says next to nothing."""


@dataclass(frozen=True)
class Matches:
    """The best object's match in each photo. A photo is named at any strictness up to that."""

    right: Sequence[float]  # photos of a taught object, which is the best one
    wrong: Sequence[float]  # photos of a taught object, when another is the best
    strangers: Sequence[float]


def strangers_needed(percent: Fraction) -> int:
    return math.ceil(100 / percent) - 1


def least_percent(strangers: int) -> float:
    """The lowest goal that this many strangers can show, rounded up to a tenth."""
    return math.ceil(Fraction(1000, strangers + 1)) / 10


def choose(matches: Matches, percent: Fraction) -> float | None:
    """Of the strictnesses that meet the goal, the middle of those that name most. None if they all name nothing.

    There must be `strangers_needed(percent)` strangers, and `percent` lies between 0 and 100.
    """
    let_through = math.floor(percent / 100 * (len(matches.strangers) + 1)) - 1
    assert let_through >= 0
    highest_refused = sorted(matches.strangers, reverse=True)[let_through]
    named = [match for match in matches.right if match > highest_refused]
    return _short_number_between(highest_refused, min(named)) if named else None


def _short_number_between(low: float, high: float) -> float:
    """Near the middle, above `low` and at most `high`."""
    rounded = (round((low + high) / 2, digits) for digits in range(2, 16))
    return next((number for number in rounded if low < number < high), high)
