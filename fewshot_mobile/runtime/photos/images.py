"""Reads a photo as a phone saved it, and resizes it for the graphs."""

import contextlib
import importlib
import io
import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from fewshot_mobile.runtime.photos import colour, file_kinds, pixel_limit, shots
from fewshot_mobile.runtime.photos.pixel_limit import check_pixels
from fewshot_mobile.support.errors import FsmError

PhotoSource = str | os.PathLike[str] | bytes | Image.Image | NDArray[np.uint8]
Pixels = NDArray[np.uint8]  # [size, size, 3], as the graphs take a photo

# Only these decoders ever see a file. They are called directly, since `Image.open` hides why one fails.
_PLUGINS = {"jpeg": "Jpeg", "png": "Png", "webp": "WebP", "avif": "Avif", "gif": "Gif", "bmp": "Bmp"}
_PLUGINS |= {"ppm": "Ppm"}
_ORIENTATIONS = range(1, 9)
_FIRST_SIDEWAYS = 5  # From this orientation on, width and height change places.
_HUGE_PIXELS = 30_000_000
_one_huge_photo = threading.Lock()


@dataclass(frozen=True)
class Decoded:
    """An upright sRGB picture, perhaps reduced, and the width and height of the upright original."""

    image: Image.Image
    size: tuple[int, int]
    seconds: float | None = None
    """For a video's frame, its time since the first."""


def load_photo(source: PhotoSource, at_least: int | None = None) -> Image.Image:
    """The photo as upright 8-bit sRGB with no metadata.

    With `at_least`, a large photo is reduced by a whole factor that leaves its short side at least that long,
    which for a JPEG is several times faster than decoding all of it.
    """
    return decode_photo(source, at_least).image


def prepare(image: Image.Image, size: int) -> Pixels:
    """The whole RGB picture as the graphs take it."""
    return np.array(resize(image, size, size))


def resize(image: Image.Image, width: int, height: int) -> Image.Image:
    """Along rows and then along columns, as specified. Left to itself, Pillow chooses the order by the shape."""
    rows = image.resize((width, image.height), Image.Resampling.BICUBIC)
    return rows.resize((width, height), Image.Resampling.BICUBIC)


def decode_photo(source: PhotoSource, at_least: int | None = None, label: str = "the photo") -> Decoded:
    """As `load_photo`, with the size of the original. An error calls a photo that has no path `label`."""
    if not isinstance(source, str | os.PathLike | bytes | Image.Image | np.ndarray):
        raise TypeError(f"a photo is a path, bytes, a Pillow image or a NumPy array, not {type(source).__name__}")
    try:
        if isinstance(source, np.ndarray):
            source = _from_array(source)
        if isinstance(source, Image.Image):
            check_pixels(source.size)
            return _normalise(source, source.size, source.size, at_least)
        with io.BytesIO(source) if isinstance(source, bytes) else _open_file(Path(source)) as file:
            return _decode(file, at_least)
    except FsmError as error:
        reason = str(error)
    except MemoryError:
        reason = "there is not enough memory to decode it; scale it down"
    except Exception as error:  # Decoders raise all sorts for a damaged file.
        reason = getattr(error, "strerror", None) or f"it is damaged or cut short ({' '.join(str(error).split())})"
    raise FsmError(f"cannot read {os.fspath(source) if isinstance(source, str | os.PathLike) else label}: {reason}")


def _from_array(pixels: NDArray[np.uint8]) -> Image.Image:
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise FsmError(f"an array must be uint8 [height, width, 3] in RGB order, not {pixels.dtype} {pixels.shape}")
    return Image.fromarray(pixels)


def _open_file(path: Path) -> IO[bytes]:
    if path.is_dir():
        raise FsmError("it is a folder")
    if path.suffix == ".icloud":
        raise FsmError("it is still in iCloud; download it first")
    if shots.suffix_of(path.name) in shots.RAW_SUFFIXES and file_kinds.kind_of_file(path) == "tiff":
        raise FsmError(file_kinds.RAW_REFUSAL)
    file = path.open("rb")
    if file.seekable():
        return file
    with file:
        return io.BytesIO(file.read())


@pixel_limit.in_place_of_pillows()
def _decode(file: IO[bytes], at_least: int | None) -> Decoded:
    header = file.read(file_kinds.HEADER_BYTES)
    file.seek(0)
    kind = file_kinds.kind_of(header)
    if kind is None:
        raise FsmError(file_kinds.why_unread(header))
    if kind in file_kinds.VIDEO_KINDS:
        raise FsmError("it is a video, and a photo is needed here")
    if kind == "heif":
        return _decode_heif(file, at_least)
    try:
        return _decode_with_pillow(file, kind, at_least)
    except (OSError, ValueError, SyntaxError):
        if (mended := _mended(file, kind)) is None:
            raise
    return _decode_with_pillow(io.BytesIO(mended), kind, at_least)


def _mended(file: IO[bytes], kind: str) -> bytes | None:
    from fewshot_mobile.runtime.photos import mending

    mend = {"jpeg": mending.ended_jpeg, "png": mending.png_without_text}.get(kind)
    file.seek(0)
    with _one_huge_photo:
        return mend(file.read()) if mend else None


def _decode_with_pillow(file: IO[bytes], kind: str, at_least: int | None) -> Decoded:
    image = _open_with_pillow(file, kind)
    size = image.size
    check_pixels(size)
    drafted = image.draft(None, (at_least, at_least)) if at_least else None
    with _room_for(image.size):
        try:
            image.load()
        except RuntimeError:
            if kind == "avif":
                pixel_limit.explain_failed_avif(size)
            raise
        return _normalise(image, size, drafted[1][2:] if drafted else image.size, at_least)


def _room_for(size: tuple[int, int]) -> contextlib.AbstractContextManager[object]:
    """Threads take turns with pictures that fill hundreds of megabytes."""
    return _one_huge_photo if size[0] * size[1] > _HUGE_PIXELS else contextlib.nullcontext()


def _open_with_pillow(file: IO[bytes], kind: str) -> Image.Image:
    if kind == "tiff":
        from fewshot_mobile.runtime.photos import tiffs

        return tiffs.open_tiff(file)
    code_points = _avif_code_points(file) if kind == "avif" else None
    plugin = importlib.import_module(f"PIL.{_PLUGINS[kind]}ImagePlugin")
    image: Image.Image = getattr(plugin, f"{_PLUGINS[kind]}ImageFile")(file)
    if code_points:
        image.info["nclx_profile"] = code_points
    return image


def _avif_code_points(file: IO[bytes]) -> dict[str, int] | None:
    """Pillow does not pass these on. They follow the name and type of the first colour box."""
    _, found, rest = file.read(4096).partition(b"colrnclx")
    file.seek(0)
    points = {"color_primaries": int.from_bytes(rest[:2]), "transfer_characteristics": int.from_bytes(rest[2:4])}
    return points if found else None


def _decode_heif(file: IO[bytes], at_least: int | None) -> Decoded:
    import pi_heif

    heif = pi_heif.open_heif(file, remove_stride=False)
    check_pixels(heif.size)
    with _room_for(heif.size):
        pixels = heif.data  # Decoding can change the size, so it comes first.
        image = Image.frombytes(heif.mode, heif.size, pixels, "raw", heif.mode, heif.stride)
        # libheif has turned the picture upright already, so its EXIF is left behind.
        image.info = {key: heif.info[key] for key in ("icc_profile", "nclx_profile") if key in heif.info}
        return _normalise(image, image.size, image.size, at_least)


def _orientation(image: Image.Image) -> int:
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # Broken metadata does not spoil a photo.
        return 1
    return orientation if isinstance(orientation, int) and orientation in _ORIENTATIONS else 1


def _reduce(image: Image.Image, extent: tuple[float, float], at_least: int) -> Image.Image:
    factor = max(min(image.size) // at_least, 1)
    if factor > 1:
        image, extent = image.reduce(factor), (extent[0] / factor, extent[1] / factor)
    # Where a factor does not divide a side, the last pixel stands for less than the others, which shifts the rest.
    return image if extent == image.size else image.resize(image.size, Image.Resampling.BICUBIC, (0, 0, *extent))


def _normalise(
    original: Image.Image, size: tuple[int, int], extent: tuple[float, float], at_least: int | None
) -> Decoded:
    """`size` is the photo's in its file, and `extent` how many of the decoded pixels that covers."""
    image = colour.to_eight_bits(original)
    orientation = _orientation(original)
    if at_least:
        image = _reduce(image, extent, at_least)
    if profile := original.info.get("icc_profile"):
        image = colour.from_icc(image, profile)
    else:
        image = image.convert("RGB")  # always a new image, so the caller's keeps its metadata
        if points := original.info.get("nclx_profile"):
            image = colour.from_code_points(image, points["color_primaries"], points["transfer_characteristics"])
    image.info = {}
    if orientation != 1:
        # Only this tag is passed on, since Pillow would write out the rest again and fail on any that is broken.
        image.getexif()[ExifTags.Base.Orientation] = orientation
        ImageOps.exif_transpose(image, in_place=True)
    return Decoded(image, (size[1], size[0]) if orientation >= _FIRST_SIDEWAYS else size)
