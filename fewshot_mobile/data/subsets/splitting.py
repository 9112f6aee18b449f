"""Says which of a subset's classes are for training, for validation and for testing."""

import random
import string
from collections.abc import Callable, Mapping
from pathlib import Path

from fewshot_mobile.data.imageset import Split
from fewshot_mobile.data.subsets.originals import Picture

Splitter = Callable[[Mapping[str, Picture]], dict[str, Split]]
"""It is given one picture of each class."""

_VALIDATION_ALPHABETS = {"Alphabet_of_the_Magi", "Braille", "Hebrew", "N_Ko"}
_HELD_OUT_CATEGORIES: dict[str, Split] = {
    "cow": "validation",
    "pear": "validation",
    "car": "test",
    "cup": "test",
    "dog": "test",
}


def at_random(train: int, validation: int) -> Splitter:
    """So many classes of each, and the rest for testing."""

    def split(classes: Mapping[str, Picture]) -> dict[str, Split]:
        names = sorted(classes)
        random.Random(0).shuffle(names)
        splits: dict[str, Split] = dict.fromkeys(names, "test")
        splits.update(dict.fromkeys(names[: train + validation], "validation"))
        splits.update(dict.fromkeys(names[:train], "train"))
        return splits

    return split


def by_alphabet(classes: Mapping[str, Picture]) -> dict[str, Split]:
    """Omniglot's own evaluation alphabets are for testing."""

    def split_of(picture: Picture) -> Split:
        assert isinstance(picture.source, Path)
        archive, alphabet, _, _ = picture.source.parts[-4:]
        if archive == "images_evaluation":
            return "test"
        return "validation" if alphabet in _VALIDATION_ALPHABETS else "train"

    return {name: split_of(picture) for name, picture in classes.items()}


def by_category(classes: Mapping[str, Picture]) -> dict[str, Split]:
    """ETH-80's look-alikes stay together."""
    return {name: _HELD_OUT_CATEGORIES.get(name.rstrip(string.digits), "train") for name in classes}
