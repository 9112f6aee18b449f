"""Writes one graph as an ONNX file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from fewshot_mobile.runtime.bundle.manifest import ModelSpec, Precision
from fewshot_mobile.runtime.templates.rounding import to_half
from fsm_export.checks.parity import Tensors
from fsm_export.onnx.compact import COMPACTED_GRAPH, compact_kernels
from fsm_export.onnx.converting import convert
from fsm_export.onnx.winograd import use_winograd
from fsm_export.parts.graphs import Graph
from fsm_export.quantisation.onnx_int8 import quantise

SMALLEST_HALVED = 4096
"""Smaller tensors, such as biases, stay in float32: they weigh little, and their errors count most."""


def write_onnx(
    graph: Graph,
    folder: Path,
    precision: Precision,
    about: ModelSpec,
    samples: Sequence[Tensors] = (),
    converted: onnx.ModelProto | None = None,
) -> str:
    """Gives the file's name. `samples` calibrate `int8`. Weights stored in float16 are widened when they are loaded."""
    model = converted or convert(graph)
    _describe(model, graph, about)
    if precision == "int8":
        quantise(model, samples)
    if precision == "compact":
        use_winograd(model.graph)
    if precision == "compact" and graph.name == COMPACTED_GRAPH:
        compact_kernels(model.graph)
    if precision != "float32":
        _halve_weights(model.graph)
    name = f"{graph.name}.onnx"
    (folder / name).write_bytes(model.SerializeToString())
    return name


def _describe(model: onnx.ModelProto, graph: Graph, about: ModelSpec) -> None:
    """Also removes the exporter's notes, which hold paths on this machine."""
    body = model.graph
    parts: list[Any] = [model, body, *body.node, *body.input, *body.output, *body.value_info, *body.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    for value in (*body.input, *body.output):
        value.doc_string = graph.descriptions[value.name]
    body.name = graph.name
    model.doc_string = graph.descriptions[graph.name]
    helper.set_model_props(model, {"model": about.name, "backbone": about.backbone, "licence": about.licence})


def _halve_weights(body: onnx.GraphProto) -> None:
    nodes = []
    for tensor in body.initializer:
        values = numpy_helper.to_array(tensor)
        name = tensor.name
        if values.dtype == np.float32 and values.size >= SMALLEST_HALVED and np.abs(values).max() < 6e4:
            tensor.CopyFrom(numpy_helper.from_array(to_half(values), f"{name}.half"))
            nodes.append(helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    nodes += body.node
    body.ClearField("node")
    body.node.extend(nodes)
