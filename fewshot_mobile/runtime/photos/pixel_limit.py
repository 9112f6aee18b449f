"""The limit on a photo's pixels, which replaces Pillow's while a photo is decoded.

Pillow refuses a phone's photo of 200 megapixels, and warns from 90. Its setting is global, and a library must not
lift that for the program that imports it. So its check is wrapped, and is unchanged outside `in_place_of_pillows`.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

from PIL import Image

from fewshot_mobile.support import limits
from fewshot_mobile.support.errors import FsmError

_replaced = ContextVar("replaced", default=False)
_pillows_check = Image._decompression_bomb_check


def check_pixels(size: tuple[int, int]) -> None:
    if min(size) < 1:
        raise FsmError("it has no pixels")
    if size[0] * size[1] > limits.PHOTO_PIXELS:
        raise FsmError(f"it is {size[0]} x {size[1]}, past the limit of {limits.PHOTO_PIXELS:,} pixels; scale it down")
    if max(size) > limits.PHOTO_SIDE:
        raise FsmError(f"it is {size[0]} x {size[1]}, past the limit of {limits.PHOTO_SIDE:,} pixels a side; crop it")


@contextlib.contextmanager
def in_place_of_pillows() -> Iterator[None]:
    """Holds for this thread alone."""
    token = _replaced.set(True)
    try:
        yield
    finally:
        _replaced.reset(token)


def explain_failed_avif(size: tuple[int, int]) -> None:
    """From 13.1, Pillow hands half its limit to the AVIF decoder itself, which then fails as it does on damage."""
    if not Image.MAX_IMAGE_PIXELS:
        return
    most = Image.MAX_IMAGE_PIXELS // 2
    if size[0] * size[1] > most:
        raise FsmError(f"an AVIF of more than {most:,} pixels may not be readable; scale it down, or save it as a JPEG")


def _either_check(size: tuple[int, int], **options: bool) -> None:
    if _replaced.get():
        check_pixels(size)
    else:
        _pillows_check(size, **options)


Image._decompression_bomb_check = _either_check
