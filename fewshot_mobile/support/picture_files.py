"""Writes the pictures that commands draw."""

import io
import os
from pathlib import Path

from PIL import Image

from fewshot_mobile.support.atomic_files import replacing
from fewshot_mobile.support.errors import FsmError


def save_picture(picture: Image.Image, path: Path, form: str | None = None) -> None:
    """In Pillow's format `form`, or else as its suffix says. A failure leaves any earlier picture as it was."""
    encoded = io.BytesIO()
    target = Path(os.path.realpath(path))  # Through a link, so that the link stays one.
    try:
        picture.save(encoded, form or Image.registered_extensions()[path.suffix.lower()])
        if target.exists() and not os.access(target, os.W_OK):
            raise FsmError(f"cannot write {path}: it is read-only")
        with replacing(target, private=False) as file:
            file.write(encoded.getbuffer())
    except (OSError, ValueError) as error:
        raise FsmError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from None
