"""Makes a shipped model's bundle from its template and the backbone's file."""

import hashlib
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from safetensors.numpy import load, save

from fewshot_mobile.runtime.bundle.manifest import GRADIENT_GRAPH, MANIFEST_NAME, Precision, Target
from fewshot_mobile.runtime.bundle.shipped_models import shipped_models
from fewshot_mobile.runtime.templates.index import (
    BACKBONE_FILE,
    INDEX_NAME,
    TEMPLATE_NAME,
    Gap,
    Index,
    form_of,
    model_sha256,
)
from fewshot_mobile.runtime.templates.tensors import Tensors, as_stored, tensors_of
from fewshot_mobile.support.errors import FsmError

_TUNING_VECTORS = "tuning."
_REMEDY = "install fewshot-mobile again"


@dataclass(frozen=True)
class Template:
    """One form of a model's template."""

    model: Path
    index: Index
    form: str

    def digest(self) -> str:
        """It changes with any byte of the bundle."""
        with zipfile.ZipFile(self.model / TEMPLATE_NAME) as archive:
            return hashlib.sha256(archive.read(f"{self.form}/{MANIFEST_NAME}")).hexdigest()

    def fill(self, folder: Path, fine_tuning: bool) -> None:
        """Writes the bundle, its manifest last. The backbone is downloaded if this machine lacks it."""
        from fewshot_mobile.runtime.bundle.hub_files import hub_file  # The hub's client is slow to import.

        source = self.index.backbone
        backbone = hub_file(source.repository, BACKBONE_FILE, source.revision, source.sha256)
        with zipfile.ZipFile(self.model / TEMPLATE_NAME) as archive:
            manifest = msgspec.json.decode(archive.read(f"{self.form}/{MANIFEST_NAME}"))
            tensors = tensors_of(self.model, backbone, manifest["photo"]["size"])
            golden = archive.read(manifest["golden"])
            _write(folder / manifest["golden"], golden if fine_tuning else _leave_out_tuning(manifest, golden))
            for name, gaps in self.index.forms[self.form].items():
                if name in manifest["files"]:
                    data = b"".join(_pieces(archive.read(f"{self.form}/{name}"), gaps, tensors))
                    if hashlib.sha256(data).hexdigest() != manifest["files"][name]["sha256"]:
                        raise FsmError(f"{name} of the model {self.model.name} came out wrong; {_REMEDY}")
                    _write(folder / name, data)
        _write(folder / MANIFEST_NAME, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def find_template(model: Path, target: Target, precision: Precision) -> Template | None:
    """None unless this is a shipped model, with the weights that its template was made from, and has that form."""
    path = model / TEMPLATE_NAME
    if model not in shipped_models().values() or not path.is_file():
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            index = msgspec.json.decode(archive.read(INDEX_NAME), type=Index)
    except zipfile.BadZipFile:
        raise FsmError(f"{path} is damaged; {_REMEDY}") from None
    form = form_of(target, precision)
    return Template(model, index, form) if form in index.forms and index.model_sha256 == model_sha256(model) else None


def _pieces(stored: bytes, gaps: list[Gap], tensors: Tensors) -> Iterator[bytes]:
    start = 0
    for gap in gaps:
        yield stored[start : gap.offset]
        yield as_stored(tensors[gap.tensor], gap).tobytes()
        start = gap.offset
    yield stored[start:]


def _leave_out_tuning(manifest: dict[str, Any], golden: bytes) -> bytes:
    """Takes the gradient graph off the manifest, and gives the golden vectors without its own."""
    path = manifest["graphs"].pop(GRADIENT_GRAPH)["path"]
    kept = save({name: value for name, value in load(golden).items() if not name.startswith(_TUNING_VECTORS)})
    manifest["files"] = {name: file for name, file in manifest["files"].items() if name.partition("/")[0] != path}
    manifest["files"][manifest["golden"]] = {"sha256": hashlib.sha256(kept).hexdigest(), "bytes": len(kept)}
    return kept


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
