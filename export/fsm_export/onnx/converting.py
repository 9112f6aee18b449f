"""Turns graphs into ONNX models, by PyTorch's exporter."""

from collections.abc import Sequence
from itertools import islice

import onnx
import torch
from onnx.utils import Extractor
from torch import Tensor, nn

from fsm_export.parts.graphs import Graph
from fsm_export.quiet import converting

OPSET = 18


def convert(graph: Graph) -> onnx.ModelProto:
    return _export(graph.name, graph.module, list(graph.inputs.values()), list(graph.inputs), list(graph.outputs))


def convert_together(graphs: Sequence[Graph]) -> dict[str, onnx.ModelProto]:
    """Converts small graphs as one and cuts that apart, since most of their cost is in starting the exporter."""
    if not graphs:
        return {}
    inputs = {graph.name: [f"{graph.name}/{name}" for name in graph.inputs] for graph in graphs}
    outputs = {graph.name: [f"{graph.name}/{name}" for name in graph.outputs] for graph in graphs}
    whole = _export(
        " or ".join(inputs),
        _SideBySide(graphs).eval(),
        [value.clone() for graph in graphs for value in graph.inputs.values()],
        [name for own in inputs.values() for name in own],
        [name for own in outputs.values() for name in own],
    )
    extractor = Extractor(whole)
    return {name: _without(f"{name}/", extractor.extract_model(inputs[name], outputs[name])) for name in inputs}


def _export(
    title: str, module: nn.Module, examples: Sequence[Tensor], inputs: list[str], outputs: list[str]
) -> onnx.ModelProto:
    with converting(title, "ONNX"), torch.no_grad():
        program = torch.onnx.export(
            module,
            tuple(examples),
            input_names=inputs,
            output_names=outputs,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    return model


class _SideBySide(nn.Module):
    def __init__(self, graphs: Sequence[Graph]) -> None:
        super().__init__()
        self.parts = nn.ModuleList(graph.module for graph in graphs)
        self.input_counts = [len(graph.inputs) for graph in graphs]

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        left = iter(inputs)
        results = [part(*islice(left, count)) for part, count in zip(self.parts, self.input_counts, strict=True)]
        return tuple(output for own in results for output in own)


def _without(prefix: str, model: onnx.ModelProto) -> onnx.ModelProto:
    body = model.graph
    for value in (*body.input, *body.output, *body.value_info):
        value.name = value.name.removeprefix(prefix)
    for node in body.node:
        for names in (node.input, node.output):
            names[:] = [name.removeprefix(prefix) for name in names]
    return model
