"""What a template holds. It is a zip of this index, the golden vectors, and each form's files with gaps in them."""

import hashlib
from pathlib import Path

import msgspec

from fewshot_mobile.runtime.bundle.manifest import Precision, Target
from fewshot_mobile.runtime.bundle.shipped_models import CONFIG_NAME, WEIGHTS_NAME

TEMPLATE_NAME = "template.zip"
INDEX_NAME = "index.json"
BACKBONE_FILE = "model.safetensors"


class Gap(msgspec.Struct, frozen=True, array_like=True):
    """A tensor that was cut out of a file."""

    offset: int
    """In the file as it is stored."""
    tensor: str
    transposed: bool
    half: bool
    in_bytes: bool = False


class BackboneFile(msgspec.Struct, frozen=True):
    repository: str
    revision: str
    sha256: str


class Index(msgspec.Struct, frozen=True):
    model_sha256: str
    backbone: BackboneFile
    toolchain: dict[str, str]
    """The version of each package that shaped the graphs."""
    forms: dict[str, dict[str, list[Gap]]]
    """By form, then by the file's path in the bundle."""


def form_of(target: Target, precision: Precision) -> str:
    return f"{target}-{precision}"


def model_sha256(model: Path) -> str:
    digest = hashlib.sha256()
    for name in (CONFIG_NAME, WEIGHTS_NAME):
        digest.update(hashlib.sha256((model / name).read_bytes()).digest())
    return digest.hexdigest()
