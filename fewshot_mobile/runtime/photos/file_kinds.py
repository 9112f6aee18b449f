"""Tells photos and videos by their first bytes, since extensions lie.

The `filetype` and `puremagic` packages will not do: both take any text that starts with "BM" for a bitmap, and
neither knows a camcorder's MPEG-TS from its header. This table is also the list of what a decoder may be shown.
"""

import re
from pathlib import Path

HEADER_BYTES = 256
VIDEO_KINDS = frozenset({"mov", "matroska", "avi", "mpegts"})  # FFmpeg's names for the containers
RAW_REFUSAL = "it is a camera's raw file, such as a DNG; export it as a JPEG"

_SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "webp": rb"RIFF....WEBP",
    "gif": rb"GIF8[79]a",
    "bmp": rb"BM....\0\0\0\0",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "ppm": rb"P[1-6]\s+[\d#]",
    "matroska": rb"\x1aE\xdf\xa3",
    "avi": rb"RIFF....AVI ",
    "mov": rb"\0...(moov|wide|free|skip)|....mdat",
    "mpegts": rb"G[\0@].{186}G|....G[\0@].{190}G",
}
# Formats that are not read, by what to say of them. tiffs.py tells the raw files that start as any TIFF does.
_REFUSALS = {
    RAW_REFUSAL: rb"II\*\0....CR\x02|....ftypcrx |IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|II....HEAPCCDR|FOVb|\0MRM",
    "it is a JPEG XL file; convert it to JPEG or PNG": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "it is a JPEG 2000 file; convert it to JPEG or PNG": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ",
    "it is not a JPEG or another photo, but a zip; unpack it, and give the folder": rb"PK\x03\x04",
}
_HEIF_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"}
_SOUND_BRANDS = {b"M4A ", b"M4B ", b"M4P "}


def kind_of(header: bytes) -> str | None:
    """The format of a file that starts with these bytes, or None if it is no photo or video that can be read."""
    if _named_refusal(header):
        return None
    if header[4:8] == b"ftyp":
        end = min(int.from_bytes(header[:4]), len(header))
        brands = {header[start : start + 4] for start in range(8, end, 4)}
        if brands & {b"avif", b"avis"}:
            return "avif"
        if brands & _HEIF_BRANDS:
            return "heif"
        return None if header[8:12] in _SOUND_BRANDS else "mov"
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, header, re.DOTALL)), None)


def why_unread(header: bytes) -> str:
    """What to say of a file that has no kind."""
    if not header:
        return "it is empty"
    return _named_refusal(header) or "it is not a JPEG, PNG, HEIC, AVIF, WebP, TIFF, GIF or BMP photo"


def _named_refusal(header: bytes) -> str | None:
    return next((reason for reason, start in _REFUSALS.items() if re.match(start, header, re.DOTALL)), None)


def kind_of_file(path: Path) -> str | None:
    """As `kind_of`; None too for a file that cannot be opened."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return kind_of(file.read(HEADER_BYTES))
    except OSError:
        return None
