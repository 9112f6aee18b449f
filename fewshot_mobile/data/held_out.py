"""The classes that a training run keeps out of its episodes, so that the result can be judged on them."""

from collections.abc import Collection
from dataclasses import replace

import msgspec

from fewshot_mobile.data.episodes import EpisodeShape
from fewshot_mobile.data.imageset import ImageSet, Split

FEWEST_FOR_A_TEST = 15
"""With fewer classes, a second held-out fifth would leave too few to learn from, or to compare on."""
WAYS = 10
SHOTS = 5
TARGETS = 5
STRANGERS = 20
_STRANGE_SHARE = 0.25


class HeldOut(msgspec.Struct, frozen=True):
    """What a model's folder records of one set: the names of the classes that gave no gradient."""

    set: str
    validation: tuple[str, ...] = ()
    test: tuple[str, ...] = ()

    @staticmethod
    def of(images: ImageSet) -> "HeldOut":
        return HeldOut(images.name, _names(images, "validation"), _names(images, "test"))


def usual_fifth(images: ImageSet) -> tuple[str, ...]:
    """The classes of a set with no splits that every run holds out, for validation or for the test."""
    return _names(images.with_validation(keep=2), "validation")


def with_test(images: ImageSet, keep: int) -> ImageSet:
    """Gives test classes to a set with no splits, if `keep` would still be left once validation has taken its own."""
    if images.is_split or len(images.classes) < max(FEWEST_FOR_A_TEST, 2 * keep):
        return images
    return divided(images, validation=(), test=usual_fifth(images))


def divided(images: ImageSet, validation: Collection[str], test: Collection[str]) -> ImageSet:
    """The classes that are not named are for training."""
    splits: dict[str, Split] = {**dict.fromkeys(validation, "validation"), **dict.fromkeys(test, "test")}
    return replace(
        images, classes=tuple(replace(each, split=splits.get(each.name, "train")) for each in images.classes)
    )


def ways_leaving_strangers(images: ImageSet, most: int = WAYS) -> int:
    """A comparison must show false alarms too, so where it can it leaves some classes untaught."""
    classes = len(images.classes)
    return max(min(most, classes - max(int(_STRANGE_SHARE * classes), 1)), 2)


def usual_shots(images: ImageSet) -> int:
    return max(min(SHOTS, max(each.size for each in images.classes) - 1), 1)


def shape_to_compare(images: ImageSet, most_ways: int = WAYS) -> EpisodeShape:
    ways = ways_leaving_strangers(images, most_ways)
    shots = usual_shots(images)
    return EpisodeShape((ways, ways), (shots, shots), TARGETS)


def _names(images: ImageSet, split: Split) -> tuple[str, ...]:
    return tuple(each.name for each in images.only(split).classes)
