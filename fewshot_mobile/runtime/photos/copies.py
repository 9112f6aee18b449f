"""Makes and reads the copy of a photo that a profile stores."""

import io

from PIL import Image, JpegImagePlugin, PngImagePlugin

from fewshot_mobile.runtime.photos import file_kinds
from fewshot_mobile.runtime.photos.images import load_photo, resize
from fewshot_mobile.support import limits
from fewshot_mobile.support.errors import FsmError, LimitError

SHORT_SIDE = 512
_PNG_PIXELS = 16_384
_QUALITY = 92


def shrink(image: Image.Image, original_size: tuple[int, int]) -> Image.Image:
    """Scales to the size of a copy. That follows from the original's size, however a decoder reduced the picture."""
    scale = min(1, SHORT_SIDE / min(original_size), limits.COPY_SIDE / max(original_size))
    width, height = (max(1, round(side * scale)) for side in original_size)
    return resize(image, width, height)


def encode(image: Image.Image) -> bytes:
    """An RGB picture with no metadata, as the bytes of a copy."""
    file = io.BytesIO()
    if image.width * image.height <= _PNG_PIXELS:
        image.save(file, "PNG")
    else:
        # A model sees a small picture at about its own size, so its colour must not be halved.
        image.save(file, "JPEG", quality=_QUALITY, subsampling="4:2:0" if min(image.size) >= SHORT_SIDE else "4:4:4")
    return file.getvalue()


def size_of(data: bytes) -> tuple[int, int]:
    """Reads only the header. Raises ValueError if this cannot be a copy, and LimitError if it is too large for one."""
    readers = {"jpeg": JpegImagePlugin.JpegImageFile, "png": PngImagePlugin.PngImageFile}
    reader = readers.get(file_kinds.kind_of(data[: file_kinds.HEADER_BYTES]) or "")
    if reader is None:
        raise ValueError("it is not a JPEG or a PNG")
    try:
        size: tuple[int, int] = reader(io.BytesIO(data)).size
    except (SyntaxError, OSError):
        raise ValueError("its header is damaged") from None
    if max(size) > limits.COPY_SIDE:
        raise LimitError(f"it is past the limit of {limits.COPY_SIDE} pixels a side")
    return size


def decode(data: bytes) -> Image.Image:
    """Raises ValueError if this is not a whole copy."""
    try:
        size_of(data)
        return load_photo(data)
    except FsmError:
        raise ValueError("it cannot be decoded") from None
