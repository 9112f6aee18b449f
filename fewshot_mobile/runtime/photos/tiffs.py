"""Opens a TIFF. Most cameras' raw files are TIFFs too, whose first picture is only a preview."""

from typing import IO

from PIL import TiffImagePlugin
from PIL.ExifTags import Base

from fewshot_mobile.runtime.photos.file_kinds import RAW_REFUSAL
from fewshot_mobile.support.errors import FsmError

_SENSOR_DATA = (32803, 34892)  # the photometric codes of a colour filter array, and of linear raw
_REDUCED_PICTURE = 1  # a bit of NewSubfileType
_THUMBNAIL_SIDE = 512


def open_tiff(file: IO[bytes]) -> TiffImagePlugin.TiffImageFile:
    header = file.read(16)
    if header.startswith(b"MM\0+"):
        raise FsmError("it is a BigTIFF in Macintosh byte order; save it in PC byte order, or as a PNG")
    tags = TiffImagePlugin.ImageFileDirectory_v2(header if header.startswith(b"II+") else header[:8])
    file.seek(tags.next)
    tags.load(file)
    if _is_raw(tags):
        raise FsmError(RAW_REFUSAL)
    file.seek(0)
    try:
        return TiffImagePlugin.TiffImageFile(file)
    except SyntaxError as error:
        if "unknown pixel mode" not in str(error):
            raise
        raise FsmError("it is a TIFF with an unusual kind of pixel; save it as RGB with 8 or 16 bits") from None


def _is_raw(tags: TiffImagePlugin.ImageFileDirectory_v2) -> bool:
    if Base.DNGVersion in tags or tags.get(Base.PhotometricInterpretation) in _SENSOR_DATA:
        return True
    is_preview = bool(tags.get(Base.NewSubfileType, 0) & _REDUCED_PICTURE)
    short_side = min(tags.get(Base.ImageWidth, 0), tags.get(Base.ImageLength, 0))
    return is_preview and (Base.SubIFDs in tags or short_side < _THUMBNAIL_SIDE)
