"""What a recogniser gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:  # `fsm --help` imports this file, and must not wait for NumPy.
    from fewshot_mobile.runtime.heads.protocol import Scores

DEFAULT_STRICTNESS = 0.5

Reason = Literal["dark", "vetoed", "blurred", "ambiguous", "unfamiliar"]

Progress = Callable[[str, int, int], None]  # the stage, the steps done and the steps in all
Report = Callable[[str, float], None]  # a line on the work, and the share of it that is done


def no_progress(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


class Box(NamedTuple):
    """A rectangle in pixels of the upright photo, from its top left corner."""

    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class Sighting:
    """Whether one object is in a photo, from 0 to 1 and whatever else is there, and where it most likely is."""

    match: float
    box: Box | None


@dataclass(frozen=True)
class Prediction:
    """The answer for one photo."""

    label: str | None
    """`best`, or None when its match is below the strictness."""
    best: str
    """The likeliest taught object."""
    scores: dict[str, float]
    """The probability of each object, given that the photo shows one of them. Likeliest first."""
    box: Box | None
    """Where `best` is. None only for a research model, which does not locate."""
    objects: dict[str, Sighting]
    reason: Reason | None = None
    """Why `label` is None. docs/guides/teach.md says what each word means, and what helps."""
    seconds: float | None = None
    """For a video, the time of the frame that was answered. None for a research model, which pools all the frames."""


@dataclass(frozen=True)
class Found:
    """One instance of a taught object in a scene."""

    name: str
    match: float
    """From 0 to 1: how sure it is that this object is at this place."""
    box: Box


@dataclass(frozen=True)
class Advice:
    """Something that the user could put right to be recognised better. `message` says what and how."""

    kind: Literal["blurred", "dark", "duplicate", "unreadable", "stray", "confusable"]
    message: str
    objects: tuple[str, ...] = ()
    photos: tuple[str, ...] = ()
    """Paths as they were given. A photo that has no path is called by its place in the call: "photo 3"."""


@dataclass(frozen=True)
class Lesson:
    """What one call taught."""

    added: dict[str | None, int]
    """The number of new photos for each object; the key None stands for "none of these"."""
    advice: tuple[Advice, ...]


def prediction_from(scores: "Scores", names: Sequence[str], size: tuple[int, int], strictness: float) -> Prediction:
    """A head's answer for the objects `names`, in a photo of this width and height."""
    probabilities = dict(zip(names, scores.probabilities.tolist(), strict=True))
    total = sum(probabilities.values())
    sightings = {}
    for row, name in enumerate(names):
        box = None if scores.boxes is None else box_in_pixels(scores.boxes[row].tolist(), size)
        sightings[name] = Sighting(float(scores.match[row]), box)
    ranked = sorted(names, key=lambda name: (-probabilities[name], name))
    best = ranked[0]
    return Prediction(
        label=best if sightings[best].match >= strictness else None,
        best=best,
        scores={name: probabilities[name] / total for name in ranked},
        box=sightings[best].box,
        objects={name: sightings[name] for name in ranked},
    )


def box_in_pixels(shares: Sequence[float], size: tuple[int, int]) -> Box:
    """x, y, width and height as shares of a photo, in whole pixels that are inside it and at least one across."""
    left, width = _span(shares[0], shares[2], size[0])
    top, height = _span(shares[1], shares[3], size[1])
    return Box(left, top, width, height)


def _span(start: float, length: float, side: int) -> tuple[int, int]:
    first = min(max(round(start * side), 0), side - 1)
    end = min(round((start + length) * side), side)
    return first, max(end - first, 1)
