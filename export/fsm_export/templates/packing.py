"""Makes a shipped model's template, as docs/internals/architecture.md describes it."""

import hashlib
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

import msgspec
from huggingface_hub import hf_hub_download

from fewshot_mobile.models.store import StoredModel, load_model
from fewshot_mobile.runtime.bundle.manifest import MANIFEST_NAME, Precision, Target
from fewshot_mobile.runtime.templates.index import (
    BACKBONE_FILE,
    INDEX_NAME,
    TEMPLATE_NAME,
    BackboneFile,
    Gap,
    Index,
    form_of,
    model_sha256,
)
from fewshot_mobile.runtime.templates.tensors import Tensors, tensors_of
from fewshot_mobile.support.errors import FsmError
from fsm_export.bundle import write_bundle
from fsm_export.onnx.compact import has_large_kernels
from fsm_export.parts.golden import GOLDEN_NAME
from fsm_export.templates.cutting import cut

FORMS: list[tuple[Target, Precision]] = [
    ("onnx", "float32"),
    ("onnx", "float16"),
    ("coreml", "float32"),
    ("coreml", "float16"),
]
_TOOLCHAIN = ["torch", "timm", "onnx", "onnx-ir", "onnxscript", "coremltools"]


def toolchain() -> dict[str, str]:
    return {package: metadata.version(package) for package in _TOOLCHAIN}


def forms_of(stored: StoredModel) -> list[tuple[Target, Precision]]:
    return [*FORMS, ("onnx", "compact")] if has_large_kernels(stored.model) else FORMS


def pack(model: Path) -> None:
    """Replaces the template in the model's folder."""
    stored = load_model(model)
    config = stored.model.config
    file = Path(hf_hub_download(config.backbone, BACKBONE_FILE))
    backbone = BackboneFile(config.backbone, file.parent.name, hashlib.sha256(file.read_bytes()).hexdigest())
    tensors = tensors_of(model, file, config.size)

    entries: dict[str, bytes] = {}
    forms = {form_of(*form): _add_form(stored, *form, tensors, entries) for form in forms_of(stored)}
    entries[INDEX_NAME] = msgspec.json.encode(Index(model_sha256(model), backbone, toolchain(), forms))
    with zipfile.ZipFile(model / TEMPLATE_NAME, "w") as archive:
        for name, data in entries.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 9)


def _add_form(
    stored: StoredModel, target: Target, precision: Precision, tensors: Tensors, entries: dict[str, bytes]
) -> dict[str, list[Gap]]:
    form = form_of(target, precision)
    with tempfile.TemporaryDirectory() as scratch:
        write_bundle(stored, target, precision, Path(scratch), fine_tuning=True)
        manifest = msgspec.json.decode(Path(scratch, MANIFEST_NAME).read_bytes())
        files = {name: Path(scratch, name).read_bytes() for name in manifest["files"]}
    golden = files.pop(GOLDEN_NAME)
    if entries.setdefault(GOLDEN_NAME, golden) != golden:
        raise FsmError(f"the golden vectors of {form} differ from the other forms', and a template holds one set")

    gaps = {}
    for name, data in files.items():
        parts = cut(name, data, tensors)
        entries[f"{form}/{name}"] = parts.rest
        gaps[name] = parts.gaps
        manifest["files"][name]["sha256"] = hashlib.sha256(parts.filled).hexdigest()
    entries[f"{form}/{MANIFEST_NAME}"] = msgspec.json.encode(manifest)
    return gaps
