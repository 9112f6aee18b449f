"""Writes the pictures that commands draw."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from fewshot_mobile.support.atomic_files import replacing
from fewshot_mobile.support.errors import FsmError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DOTS_AN_INCH = 110


def save_picture(picture: Image.Image, path: Path, form: str | None = None) -> None:
    """In Pillow's format `form`, or else as its suffix says. A failure leaves any earlier picture as it was."""
    _save(path, lambda file: picture.save(file, form or Image.registered_extensions()[path.suffix.lower()]))


def save_figure(figure: "Figure", path: Path) -> None:
    """As its suffix says. A failure leaves any earlier picture as it was."""
    _save(path, lambda file: figure.savefig(file, format=path.suffix[1:], dpi=_DOTS_AN_INCH))


def _save(path: Path, encode: Callable[[io.BytesIO], None]) -> None:
    encoded = io.BytesIO()
    target = Path(os.path.realpath(path))  # Through a link, so that the link stays one.
    try:
        encode(encoded)
        if target.exists() and not os.access(target, os.W_OK):
            raise FsmError(f"cannot write {path}: it is read-only")
        with replacing(target, private=False) as file:
            file.write(encoded.getbuffer())
    except (OSError, ValueError) as error:
        raise FsmError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from None
