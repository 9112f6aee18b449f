"""Stores a graph's largest kernels in 8 bits. They are widened when they are loaded, so the arithmetic is unchanged."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from torch import nn

from fewshot_mobile.runtime.templates.rounding import steps_of, to_bytes

COMPACTED_GRAPH = "classifier"
"""It comes last, so nothing magnifies its errors. The trunk's would be five times as large, and would reach finding."""
SMALLEST_COMPACTED = 1_000_000


def has_large_kernels(model: nn.Module) -> bool:
    """Without any, `compact` is no smaller than `float16`."""
    return any(each.ndim == 4 and each.numel() >= SMALLEST_COMPACTED for each in model.parameters())


def compact_kernels(body: onnx.GraphProto) -> None:
    nodes = []
    for tensor in list(body.initializer):
        kernel = numpy_helper.to_array(tensor)
        name = tensor.name
        if kernel.dtype == np.float32 and kernel.ndim == 4 and kernel.size >= SMALLEST_COMPACTED:
            tensor.CopyFrom(numpy_helper.from_array(to_bytes(kernel), f"{name}.bytes"))
            body.initializer.append(numpy_helper.from_array(steps_of(kernel), f"{name}.steps"))
            # ONNX Runtime folds these two as it loads. It would run a DequantizeLinear at every call.
            nodes.append(helper.make_node("Cast", [f"{name}.bytes"], [f"{name}.wide"], to=onnx.TensorProto.FLOAT))
            nodes.append(helper.make_node("Mul", [f"{name}.wide", f"{name}.steps"], [name]))
    nodes += body.node
    body.ClearField("node")
    body.node.extend(nodes)
