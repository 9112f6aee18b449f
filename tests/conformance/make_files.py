"""Writes files.json: `python -m tests.conformance.make_files`. It uses none of the runtimes."""

import base64
import io
import json
import struct
from pathlib import Path

import numpy as np
from PIL import Image

PICTURE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (32, 16, 3), np.uint8))
SHOTS = [
    ("PXL_1.RAW-01.COVER.jpg", "PXL_1.RAW-02.ORIGINAL.dng", True),
    ("PXL_1.MP.jpg", "PXL_1.dng", True),
    ("PXL_1.MP.jpg", "PXL_1.MP", True),
    ("IMG_1.JPG", "img_1.PEF", True),
    ("IMG_1.JPG", "IMG_1_HEVC.MOV", True),
    ("IMG_1.HEIC", "IMG_1.HEIC.MOV", True),
    ("IMG_1.CR3.jpg", "IMG_1.CR3", True),
    ("cl\u00e9.jpg", "cle\u0301.dng", True),
    ("PXL_1.MP.jpg", "PXL_2.dng", False),
    ("day.1.jpg", "day.2.dng", False),
]


def encoded(form, **options):
    file = io.BytesIO()
    PICTURE.save(file, form, **options)
    return file.getvalue()


def tiff(order, tags):
    """Only a header and the tags of one picture, each a short number."""
    fields = b"".join(struct.pack(f"{order}HHIHxx", tag, 3, 1, value) for tag, value in sorted(tags.items()))
    start = b"II*\0" if order == "<" else b"MM\0*"
    return start + struct.pack(f"{order}IH", 8, len(tags)) + fields + bytes(4)


def formats():
    yield "a DNG with a preview", tiff("<", {254: 1, 262: 2, 50706: 1}), "rawPhoto"
    yield "a big-endian DNG without one", tiff(">", {262: 32803, 50706: 1}), "rawPhoto"
    yield "a NEF: a preview, and directories below it", tiff(">", {254: 1, 262: 2, 330: 99}), "rawPhoto"
    yield "a PEF: sensor data", tiff("<", {262: 32803}), "rawPhoto"
    yield "a CR2", b"II*\0\x10\0\0\0CR\2\0", "rawPhoto"
    yield "a CR3, which starts as a video does", b"\0\0\0\x18ftypcrx \0\0\0\1crx isom", "rawPhoto"
    yield "a RAF", b"FUJIFILMCCD-RAW 0201", "rawPhoto"
    yield "bare JPEG XL", b"\xff\x0a\xfa\x7f", "jpegXl"
    yield "JPEG XL in its box", b"\0\0\0\x0cJXL \r\n\x87\n", "jpegXl"
    yield "a plain TIFF", tiff("<", {254: 0, 262: 2}), None
    yield "a TIFF that points past its end", b"II*\0\xff\xff\xff\x7f", None
    yield "a JPEG", b"\xff\xd8\xff\xe0", None


def endings():
    baseline = encoded("JPEG", quality=30, optimize=True)
    restarting = encoded("JPEG", quality=30, optimize=True, restart_marker_rows=1)
    progressive = encoded("JPEG", quality=30, progressive=True)
    with_thumbnail = encoded("JPEG", quality=30, optimize=True, comment=b"\xff\xd8\xff\xd9")
    png = encoded("PNG")
    yield "a JPEG with something after its end", baseline + b"trailer", "marked", True
    yield "a JPEG with no end marker", baseline[:-2], "unmarked", True
    yield "a progressive JPEG with no end marker", progressive[:-2], "unmarked", True
    yield "a JPEG with restarts and no end marker", restarting[:-2], "unmarked", True
    yield "a JPEG that is cut in its scan", baseline[:-50], "unmarked", False
    yield "a cut JPEG whose thumbnail has an end marker", with_thumbnail[:-50], "unmarked", False
    yield "a JPEG that is cut at a restart", restarting[: restarting.rindex(b"\xff\xd0")], "unmarked", False
    yield "a JPEG that is cut between scans", progressive[: progressive.rindex(b"\xff\xc4")], "cut", False
    yield "half a PNG", png[: len(png) // 4], "cut", False


def main():
    def text(data):
        return base64.b64encode(data).decode()

    lists = {
        "shots": [{"photo": photo, "other": other, "same": same} for photo, other, same in SHOTS],
        "formats": [{"why": why, "format": form, "file": text(data)} for why, data, form in formats()],
        "endings": [
            {"why": why, "ending": ending, "read": read, "file": text(data)} for why, data, ending, read in endings()
        ],
    }
    blocks = (
        f'  "{name}": [\n' + ",\n".join(f"    {json.dumps(case)}" for case in cases) + "\n  ]"
        for name, cases in lists.items()
    )
    (Path(__file__).parent / "files.json").write_text("{\n" + ",\n".join(blocks) + "\n}\n")


if __name__ == "__main__":
    main()
