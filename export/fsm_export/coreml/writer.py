"""Writes one graph as a Core ML package: an ML Program with fixed shapes."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fewshot_mobile._version import __version__
from fewshot_mobile.runtime.bundle.manifest import ModelSpec, Precision
from fsm_export.coreml.tools import coremltools
from fsm_export.parts.graphs import Graph
from fsm_export.parts.plain_operations import PlainOperations
from fsm_export.quantisation.coreml_int8 import store_in_8_bits
from fsm_export.quiet import converting

_WEIGHTS = "Data/com.apple.CoreML/weights/weight.bin"


def write_coreml(graph: Graph, folder: Path, precision: Precision, about: ModelSpec) -> str:
    """Gives the package's name. In `int8` the weights are stored so, and the arithmetic is float16."""
    ct = coremltools()
    from fsm_export.coreml.passes import float16_pipeline

    examples = {
        name: value.permute(0, 3, 1, 2).float() if name == "photo" else value for name, value in graph.inputs.items()
    }
    inputs = [
        ct.ImageType(name, value.shape, color_layout=ct.colorlayout.RGB)
        if name == "photo"
        else ct.TensorType(name, value.shape, np.float32)
        for name, value in examples.items()
    ]
    with converting(graph.name, "Core ML"), torch.no_grad():
        program = torch.export.export(_ForCoreML(graph), tuple(value.contiguous() for value in examples.values()))
        package = ct.convert(
            program.run_decompositions({torch.ops.aten.alias.default: torch.clone}),  # coremltools lacks `alias`.
            inputs=inputs,
            outputs=[ct.TensorType(name, dtype=np.float32) for name in graph.outputs],
            minimum_deployment_target=ct.target.iOS17,
            compute_precision=ct.precision.FLOAT32 if precision == "float32" else ct.precision.FLOAT16,
            pass_pipeline=None if precision == "float32" else float16_pipeline(),
            skip_model_load=True,
        )
        if precision == "int8":
            package = store_in_8_bits(package)
        _describe(package, graph, about)
        name = f"{graph.name}.mlpackage"
        package.save(str(folder / name))
    (folder / name / "executorch_debug_handle_mapping.json").unlink(missing_ok=True)  # Core ML does not read it.
    if not (weights := folder / name / _WEIGHTS).exists():
        # A package names its weights' folder even if that is empty, and git and most copies drop an empty folder.
        ct.libmilstoragepython._BlobStorageWriter(str(weights))
    for path in (folder / name).rglob("*.mlmodel"):  # It was made as a temporary file, which only its owner can read.
        path.chmod(folder.stat().st_mode & 0o666)
    return name


class _ForCoreML(nn.Module):
    """Takes `photo` as Core ML gives an image: floats from 0 to 255, channels first."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.module = graph.module
        self.names = list(graph.inputs)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        named = zip(self.names, inputs, strict=True)
        with PlainOperations():
            return tuple(
                self.module(*(value.permute(0, 2, 3, 1) if name == "photo" else value for name, value in named))
            )


def _describe(package: Any, graph: Graph, about: ModelSpec) -> None:
    package.short_description = graph.descriptions[graph.name]
    package.author = "fewshot-mobile"
    package.license = about.licence
    package.version = __version__
    package.user_defined_metadata.update({"model": about.name, "backbone": about.backbone, "graph": graph.name})
    for name in graph.inputs:
        package.input_description[name] = graph.descriptions[name]
    for name in graph.outputs:
        package.output_description[name] = graph.descriptions[name]
