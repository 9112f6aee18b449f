"""Tells by their names which files one press of the shutter made: a photo, its raw file and its moving part."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

PHOTO_SUFFIXES = {"jpg", "jpeg", "jpe", "jfif", "mpo", "png", "heic", "heif", "hif", "avif", "webp", "gif", "bmp"}
PHOTO_SUFFIXES |= {"tif", "tiff", "ppm", "pgm", "jxl", "jp2"}
RAW_SUFFIXES = {"dng", "cr2", "cr3", "crw", "nef", "nrw", "arw", "sr2", "srf", "orf", "raf", "rw2", "rwl", "pef"}
RAW_SUFFIXES |= {"srw", "x3f", "3fr", "iiq", "mrw", "erf", "kdc", "gpr"}

# iCloud names the clip IMG_1_HEVC.MOV. Other tools keep the first extension, as in IMG_1.HEIC.MOV and IMG_1.CR2.jpg.
_ADDED_TO_A_STEM = re.compile(rf"(_hevc|\.(mp|{'|'.join(sorted(PHOTO_SUFFIXES | RAW_SUFFIXES))}))$")


def suffix_of(name: str) -> str:
    return _split(name)[1]


def shot_of(name: str) -> str:
    """What the names of one shot's files have in common."""
    stem = unicodedata.normalize("NFC", _split(name)[0])
    if stem.startswith("pxl_"):  # A Pixel puts the mode and the part after a dot: PXL_1.RAW-01.MP.COVER.jpg.
        return stem.partition(".")[0]
    return _ADDED_TO_A_STEM.sub("", stem)


def raw_twins(paths: Sequence[Path]) -> set[Path]:
    """The raw files among these whose shot is also here as a photo."""
    raw_files = [path for path in paths if suffix_of(path.name) in RAW_SUFFIXES]
    if not raw_files:  # as in a set of a million photos
        return set()
    stills = {(path.parent, shot_of(path.name)) for path in paths if suffix_of(path.name) in PHOTO_SUFFIXES}
    return {path for path in raw_files if (path.parent, shot_of(path.name)) in stills}


def _split(name: str) -> tuple[str, str]:
    stem, _, suffix = name.strip().lower().removesuffix(".icloud").rpartition(".")
    return stem, suffix
