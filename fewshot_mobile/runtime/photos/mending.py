"""Photos whose pixels are all there, and which Pillow refuses for something else in the file.

Pillow's own remedy is a global switch, which would let in half a photo too, and in the whole program that imports us.
"""

import hashlib
import io
import re

from PIL import JpegImagePlugin

_END_OF_IMAGE = b"\xff\xd9"
_NOISE = bytes(range(1, 255, 3))
# A decoder that waits for a restart marker skips all else, so there is noise after each of the eight.
_MORE_OF_A_SCAN = _NOISE + b"".join(bytes([0xFF, marker]) + _NOISE for marker in range(0xD0, 0xD8))
# The header of a scan of one component, which it names, that ends at frequency 63 and gives the lowest bit.
_CLOSING_SCAN = re.compile(rb"\xff\xda\x00\x08\x01(.)..\x3f[\x00\x10]", re.DOTALL)

_PNG_SIGNATURE_BYTES = 8
_CHUNK_FRAME_BYTES = 12  # its length, its type and its checksum
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")


def ended_jpeg(data: bytes) -> bytes | None:
    """A JPEG that lacks only its end marker, with that marker. None if part of the picture is missing too.

    A decoder that has the whole picture reads no further, so what follows the data can change only one that is cut.
    """
    file = io.BytesIO(data)
    header = JpegImagePlugin.JpegImageFile(file)
    if header.info.get("progressive") and len(set(_CLOSING_SCAN.findall(data, file.tell()))) < header.layers:
        return None
    ended = data + _END_OF_IMAGE
    return ended if _pixels_hash(ended) == _pixels_hash(data + _MORE_OF_A_SCAN + _END_OF_IMAGE) else None


def _pixels_hash(jpeg: bytes) -> bytes:
    return hashlib.sha256(JpegImagePlugin.JpegImageFile(io.BytesIO(jpeg)).tobytes()).digest()


def png_without_text(data: bytes) -> bytes | None:
    """None if it has no text. An editor's history can fill megabytes, which Pillow takes for an attack."""
    kept = [data[:_PNG_SIGNATURE_BYTES]]
    start = _PNG_SIGNATURE_BYTES
    while start < len(data):
        end = start + _CHUNK_FRAME_BYTES + int.from_bytes(data[start : start + 4])
        kind = data[start + 4 : start + 8]
        if not kind.isalpha():  # What follows is no chunk, and is for the decoder to judge.
            end = len(data)
        if kind not in _TEXT_CHUNKS:
            kept.append(data[start:end])
        start = end
    mended = b"".join(kept)
    return mended if len(mended) < len(data) else None
