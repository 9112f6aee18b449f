"""Rewrites the heavy convolutions and matrix products of an ONNX graph in 8-bit arithmetic.

Each becomes an integer matrix product whose input range is taken from the photo at hand and whose result is float32.
So nothing is ever clipped, however unlike the calibration photos a photo is. One range serves all channels, so they
are evened out on the way in, and the weights undo that (Xiao et al., 2023, SmoothQuant).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor
from torch.nn import functional

from fsm_export.checks.parity import Tensors
from fsm_export.onnx.editing import NodeWriter, attribute
from fsm_export.quantisation.calibration import Moments
from fsm_export.quantisation.rounding import TOP, to_levels

PAIR = 128
"""x86 without VNNI adds neighbouring products in 16 bits. While two weights sum to no more, that cannot saturate."""
FEWEST_CHANNELS = 16
SMALLEST_KERNEL = 1 << 12
SMALLEST_MATRIX = (1 << 17) + 1
EVENNESS = 0.5
"""From 0, channels as they are, to 1, all with the same peak. Less leaves room for what calibration did not show."""
FAINTEST = 0.05
"""A channel's peak counts as at least this share of the largest."""
FIRST_IN_FLOAT = 4
"""So many convolutions behind the photo stay as they are. In ResNet-18 they would cause half the squared error."""


@dataclass
class _Layer:
    """A node, and what calibration saw of its input."""

    node: onnx.NodeProto
    weight: Tensor  # [outputs, channels], then a kernel's rows and columns.
    shape: tuple[int, ...] = ()
    peaks: Tensor = field(default_factory=lambda: torch.zeros(1))
    moments: Moments = field(default_factory=Moments)

    def see(self, value: Tensor) -> None:
        self.shape = tuple(value.shape)
        channels = value.movedim(1 if self.node.op_type == "Conv" else -1, 0).flatten(1)
        self.peaks = torch.maximum(self.peaks, channels.abs().amax(1))
        self.moments.add(value, self.weight.shape[2:])


def quantise(model: onnx.ModelProto, samples: Sequence[Tensors]) -> None:
    body = model.graph
    weights = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in body.initializer}
    reads_photo = any(value.name == "photo" for value in body.input)
    early = [node for node in body.node if reads_photo and node.op_type == "Conv"][:FIRST_IN_FLOAT]
    layers = {node.output[0]: layer for node in body.node if node not in early and (layer := _heavy(node, weights))}
    if not layers:
        return
    _observe(model, list(layers.values()), samples)
    writer = _Writer(body)
    for node in body.node:
        if node.output[0] in layers:
            writer.rewrite(layers[node.output[0]])
        else:
            writer.keep(node)
    read = {value.name for value in body.output}
    nodes = []
    for node in reversed(writer.nodes):
        if read.intersection(node.output):
            read.update(node.input)
            nodes.append(node)
    kept = [tensor for tensor in body.initializer if tensor.name in read]
    for name, parts in (("node", nodes[::-1]), ("initializer", kept), ("value_info", [])):
        body.ClearField(name)
        getattr(body, name).extend(parts)


def _heavy(node: onnx.NodeProto, weights: dict[str, Tensor]) -> _Layer | None:
    if node.op_type not in ("Conv", "MatMul") or (weight := weights.get(node.input[1])) is None:
        return None
    if node.op_type == "MatMul":
        large = weight.ndim == 2 and weight.numel() >= SMALLEST_MATRIX
        return _Layer(node, weight.T) if large and len(weight) % 2 == 0 else None
    plain = attribute(node, "group", 1) == 1 and attribute(node, "auto_pad", b"NOTSET") == b"NOTSET"
    large = weight.shape[1] >= FEWEST_CHANNELS and weight.numel() >= SMALLEST_KERNEL
    return _Layer(node, weight) if plain and large and weight.shape[1] % 2 == 0 else None


def _observe(model: onnx.ModelProto, layers: list[_Layer], samples: Sequence[Tensors]) -> None:
    inputs = [value.name for value in model.graph.input]
    tapped = sorted({layer.node.input[0] for layer in layers})
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.ClearField("output")
    probe.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in tapped)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(probe.SerializeToString(), options, ["CPUExecutionProvider"])
    for sample in samples:
        values = dict(zip(tapped, session.run(tapped, {name: sample[name] for name in inputs}), strict=True))
        for layer in layers:
            layer.see(torch.from_numpy(values[layer.node.input[0]]))


def _round(layer: _Layer, sizes: Tensor) -> tuple[Tensor, Tensor]:
    """Whole weights [outputs, taps * channels] for channels that are divided by `sizes`, and each output's scale."""

    def in_pairs(rows: Tensor) -> Tensor:
        return rows.reshape(layer.weight.shape).movedim(1, -1).reshape(len(rows), -1, 2)

    spread = sizes.repeat_interleave(layer.weight[0, 0].numel())
    weights = layer.weight.flatten(1) * spread
    scales = torch.maximum(weights.abs().amax(1) / TOP, in_pairs(weights).sum(2).abs().amax(1) / (PAIR - 2)) + 1e-20
    pairs = in_pairs(to_levels(weights / scales[:, None], layer.moments.blocks(spread)))
    pairs[..., 1] = pairs.sum(2).clamp(-PAIR, PAIR) - pairs[..., 0]
    return pairs.flatten(1), scales


class _Writer(NodeWriter):
    def __init__(self, body: onnx.GraphProto) -> None:
        super().__init__(body, "int8")
        self._channels_last: dict[str, str] = {}

    def keep(self, node: onnx.NodeProto) -> None:
        """Activations and residual sums stay in the layout of the 8-bit layers around them."""
        if node.op_type in ("Relu", "Add") and all(name in self._channels_last for name in node.input):
            self._give(node, self.add(node.op_type, *(self._channels_last[name] for name in node.input)))
        else:
            self.nodes.append(node)

    def rewrite(self, layer: _Layer) -> None:
        """ONNX Runtime fuses the steps from the product on."""
        node = layer.node
        convolves = layer.node.op_type == "Conv"
        sizes = (layer.peaks / layer.peaks.max().clamp_min(1e-20)).clamp_min(FAINTEST) ** EVENNESS
        levels, scales = _round(layer, sizes)
        source = node.input[0]
        if convolves:
            if source not in self._channels_last:
                self._channels_last[source] = self.add("Transpose", source, perm=[0, 2, 3, 1])
            source = self._channels_last[source]
        evened = self.add("Mul", source, self.constant(1 / sizes, np.float32))
        # The way out of a transformer's MLP: a few tokens reach far, so each gets a range of its own.
        if reach := not convolves and layer.weight.shape[1] > len(layer.weight) and self._reach(evened):
            evened = self.add("Div", evened, reach)
        rows, step, zero = (f"{evened}.{part}" for part in ("levels", "step", "zero"))
        self.nodes.append(helper.make_node("DynamicQuantizeLinear", [evened], [rows, step, zero]))
        if convolves:
            rows = self._patches(layer, rows, zero)
        sums = self.add("MatMulInteger", rows, self.constant(levels.T, np.int8), zero)
        both = self.add("Mul", step, self.constant(scales, np.float32))
        result = self.add("Mul", self.add("Cast", sums, to=TensorProto.FLOAT), both)
        if reach:
            result = self.add("Mul", result, reach)
        if len(node.input) > 2:
            result = self.add("Add", result, node.input[2])
        if convolves:
            self._give(node, result)
        else:
            self.nodes[-1].output[0] = node.output[0]

    def _reach(self, rows: str) -> str:
        """Each row's largest magnitude, kept above zero."""
        high, low = (self.add(kind, rows, self.constant([-1], np.int64)) for kind in ("ReduceMax", "ReduceMin"))
        return self.add("Max", high, self.add("Neg", low), self.constant(1e-12, np.float32))

    def _give(self, node: onnx.NodeProto, result: str) -> None:
        self._channels_last[node.output[0]] = result
        self.nodes.append(helper.make_node("Transpose", [result], node.output, perm=[0, 3, 1, 2]))

    def _patches(self, layer: _Layer, cells: str, zero: str) -> str:
        """[1, rows, columns, channels] -> for each place of the kernel, the cells under it, side by side."""
        node = layer.node
        (_, channels, height, width) = layer.shape
        kernel = layer.weight.shape[2:]
        top, left, bottom, right = attribute(node, "pads", [0] * 4)
        numbers = torch.arange(height * width).reshape(height, width)
        places = functional.pad(numbers, (left, right, top, bottom), value=height * width)
        strides, dilations = (attribute(node, name, [1, 1]) for name in ("strides", "dilations"))
        for axis, (length, stride, dilation) in enumerate(zip(kernel, strides, dilations, strict=True)):
            places = places.unfold(axis, (length - 1) * dilation + 1, stride)[..., ::dilation]
        if torch.equal(places, numbers[..., None, None]):
            return cells
        return self.reshape(self.gather_cells(cells, channels, places, zero), 1, *places.shape[:2], -1)
