"""Checks the types of what a Python program gives a recogniser, before any of it is used."""

import os
from collections.abc import Iterable
from types import UnionType
from typing import SupportsFloat

import numpy as np
from PIL import Image

from fewshot_mobile.runtime.photos import intake
from fewshot_mobile.runtime.photos.images import Decoded
from fewshot_mobile.support.errors import FsmError

_PHOTO = (str, os.PathLike, bytes, Image.Image, np.ndarray)
_A_PHOTO = "a path, bytes, a Pillow image or a NumPy array"


class WrongTypeError(FsmError, TypeError):
    """It is a `TypeError` too, for programs that catch that."""


def check_type(value: object, wanted: type | UnionType | tuple[type, ...], subject: str, in_words: str) -> None:
    if not isinstance(value, wanted):
        raise WrongTypeError(f"{subject} must be {in_words}, not {type(value).__name__}")


def check_name(name: object) -> None:
    check_type(name, str, "an object's name", "a string")


def check_path(path: object, subject: str) -> None:
    check_type(path, str | os.PathLike, subject, "a path")


def check_photo(photo: object, subject: str = "the photo") -> None:
    check_type(photo, (*_PHOTO, Decoded), subject, _A_PHOTO)


def check_strictness(strictness: float) -> None:
    check_type(strictness, SupportsFloat, "strictness", "a number from 0 to 1")
    if not 0 <= strictness <= 1:
        raise FsmError(f"strictness is {strictness}; give a number from 0 to 1")


def checked_names(names: str | Iterable[str]) -> list[str]:
    check_type(names, Iterable, "names", "a name or a list of names")
    listed = [names] if isinstance(names, str) else list(names)
    for name in listed:
        check_name(name)
    return listed


def checked_photos(photos: intake.Photos) -> intake.Photos:
    """The same photos. An iterator has been read into a list."""
    if isinstance(photos, str | os.PathLike | bytes | Image.Image | np.ndarray):
        return photos
    check_type(photos, Iterable, "a photo", _A_PHOTO)
    listed = list(photos)
    for place, photo in enumerate(listed, 1):
        check_type(photo, _PHOTO, f"photo {place}", _A_PHOTO)
    return listed
