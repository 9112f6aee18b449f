"""Exports a model as a bundle, and keeps it only if the saved files agree with PyTorch."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import torch
from PIL import Image
from safetensors.numpy import save

from fewshot_mobile._version import __version__
from fewshot_mobile.models.classifier import AnyClassifier, as_classifier
from fewshot_mobile.models.credits import credits_in
from fewshot_mobile.models.focus.model import as_focus
from fewshot_mobile.models.graphs import BundlePlan
from fewshot_mobile.models.in_memory import InMemoryBundle
from fewshot_mobile.models.store import StoredModel
from fewshot_mobile.runtime.bundle.manifest import (
    MANIFEST_NAME,
    FileSpec,
    Manifest,
    ModelSpec,
    PhotoSpec,
    Precision,
    Target,
)
from fewshot_mobile.runtime.naming.graphs import JUDGE
from fewshot_mobile.runtime.results import Report
from fewshot_mobile.support.errors import FsmError
from fsm_export.checks.accepting import accept
from fsm_export.checks.parity import Tensors
from fsm_export.checks.verify import Result
from fsm_export.coreml.tools import coremltools
from fsm_export.coreml.writer import write_coreml
from fsm_export.onnx.converting import convert_together
from fsm_export.onnx.writer import write_onnx
from fsm_export.parts.finding import finding_vectors
from fsm_export.parts.golden import GOLDEN_NAME, Golden, golden_vectors, trial_vectors
from fsm_export.parts.gradient import gradient_graph, tuning_vectors
from fsm_export.parts.graphs import Graph, graphs_of
from fsm_export.parts.naming import naming_vectors
from fsm_export.quantisation.calibration import calibration_samples
from fsm_export.quantisation.coreml_int8 import with_rounded_weights
from fsm_export.staging import staged

CREDITS_NAME = "CREDITS.txt"


def export_bundle(
    stored: StoredModel,
    target: Target,
    precision: Precision,
    out: Path,
    report: Report = lambda line, share: None,
    *,
    fine_tuning: bool = False,
    calibration: Sequence[Image.Image] = (),
) -> list[Result]:
    """Gives the checks that the bundle passed. `report` takes a line on the work and the share that is done.

    `fine_tuning` adds the gradient graph. In `int8`, the `calibration` photos join the generated ones.
    """
    with staged(out) as folder:
        write_bundle(stored, target, precision, folder, report, fine_tuning=fine_tuning, calibration=calibration)
        report("checking", 0.8)
        return accept(folder)


def write_bundle(
    stored: StoredModel,
    target: Target,
    precision: Precision,
    folder: Path,
    report: Report = lambda line, share: None,
    *,
    fine_tuning: bool = False,
    calibration: Sequence[Image.Image] = (),
) -> None:
    """As `export_bundle`, into an empty folder and with no check."""
    model = as_classifier(
        stored.model, "a view generator recognises nothing, so it has no bundle; use it with `fsm views`"
    )
    if target == "coreml":
        coremltools()  # Before any work, in case it is missing.
    report("running PyTorch", 0)
    contents = _contents(model, target, precision, fine_tuning, calibration)
    manifest = _write_graphs(stored, contents, target, precision, folder, report)
    (folder / GOLDEN_NAME).write_bytes(save(contents.golden))
    _write_credits(stored, folder)
    _write_manifest(manifest, folder)


@dataclass(frozen=True)
class _Contents:
    plan: BundlePlan
    graphs: Sequence[Graph]
    golden: Golden
    samples: Sequence[Tensors] = ()
    """Inputs that calibrate `int8`."""


def _contents(
    model: AnyClassifier, target: Target, precision: Precision, fine_tuning: bool, calibration: Sequence[Image.Image]
) -> _Contents:
    plan = model.bundle_plan()
    tunable = as_focus(model, "--fine-tuning") if fine_tuning else None
    if precision == "int8" and not any(graph.quantised for graph in plan.graphs):
        raise FsmError('int8 needs a model whose kind is "focus", "finder" or "namer"; leave that option out')
    golden = golden_vectors(model)
    if precision == "int8":
        golden |= trial_vectors(model)
    if plan.finder:
        in_memory = InMemoryBundle(model)
        golden |= finding_vectors(in_memory, golden)
        if JUDGE in in_memory.manifest.graphs:
            golden |= naming_vectors(in_memory, golden)
    samples: list[Tensors] = []
    if precision == "int8":
        samples = calibration_samples(model, calibration)
        if target == "coreml":
            model = with_rounded_weights(model, samples)
    graphs = graphs_of(model, torch.from_numpy(golden["first.photo"]))
    if tunable is not None:
        golden |= tuning_vectors(tunable, golden)
        graphs.append(gradient_graph(tunable, golden))
    return _Contents(plan, graphs, golden, samples)


def _write_graphs(
    stored: StoredModel, contents: _Contents, target: Target, precision: Precision, folder: Path, report: Report
) -> Manifest:
    """Gives the manifest, which lists no files yet."""
    model = stored.model
    graphs = contents.graphs
    backbone = model.config.backbone
    if not (model.pretrained and model.pretrained.on_hub):
        backbone = Path(backbone).name  # The rest is a path on this machine.
    about = ModelSpec(stored.record.name, backbone, stored.record.licence)

    specs = {}
    converted = convert_together([graph for graph in graphs if target == "onnx" and not graph.has_weights])
    for number, graph in enumerate(graphs):
        report(f"converting {graph.name}", 0.2 + 0.6 * number / len(graphs))
        own = _precision_of(graph, precision)
        if target == "onnx":
            path = write_onnx(graph, folder, own, about, contents.samples, converted.get(graph.name))
        else:
            path = write_coreml(graph, folder, own, about)
        specs[graph.name] = graph.spec(path)
    return Manifest(
        target=target,
        precision=precision,
        exporter=f"fewshot-mobile {__version__}",
        model=about,
        requires=contents.plan.requires,
        photo=PhotoSpec(model.config.size),
        graphs=specs,
        head=contents.plan.head,
        finder=contents.plan.finder,
        golden=GOLDEN_NAME,
        files={},
    )


def _write_credits(stored: StoredModel, folder: Path) -> None:
    if lines := credits_in(stored.record.training):
        text = "\n\n".join([f"The model {stored.record.name} was trained on these works.", *lines])
        (folder / CREDITS_NAME).write_bytes(f"{text}\n".encode())


def _write_manifest(manifest: Manifest, folder: Path) -> None:
    """A part that the bundle lacks is left out, since the manifest's hash tells whether a profile must relearn."""
    fields = msgspec.to_builtins(msgspec.structs.replace(manifest, files=_files(folder)))
    present = {name: value for name, value in fields.items() if value is not None}
    (folder / MANIFEST_NAME).write_bytes(msgspec.json.format(msgspec.json.encode(present)) + b"\n")


def _precision_of(graph: Graph, precision: Precision) -> Precision:
    if graph.needs_float32:
        return "float32"
    return "float16" if precision == "int8" and not graph.quantised else precision


def _files(folder: Path) -> dict[str, FileSpec]:
    return {
        path.relative_to(folder).as_posix(): FileSpec(hashlib.sha256(data := path.read_bytes()).hexdigest(), len(data))
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }
