"""Reads and writes an ONNX graph's nodes, for the passes that replace some of them."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


def attribute(node: onnx.NodeProto, name: str, default: Any) -> Any:
    return next((helper.get_attribute_value(each) for each in node.attribute if each.name == name), default)


class NodeWriter:
    """Gathers a new list of nodes for `body`. The names of the values that it makes begin with `prefix`."""

    def __init__(self, body: onnx.GraphProto, prefix: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._body = body
        self._prefix = prefix
        self._constants: dict[tuple[Any, ...], str] = {}

    def add(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"{self._prefix}.{kind}.{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def constant(self, value: Any, dtype: Any) -> str:
        """Equal constants are stored once."""
        array = np.asarray(value).astype(dtype)
        if (key := (dtype, array.shape, array.tobytes())) not in self._constants:
            self._constants[key] = f"{self._prefix}.constant.{len(self._constants)}"
            self._body.initializer.append(numpy_helper.from_array(array, self._constants[key]))
        return self._constants[key]

    def reshape(self, value: str, *shape: int) -> str:
        return self.add("Reshape", value, self.constant(shape, np.int64))

    def gather_cells(self, cells: str, channels: int, places: Any, zero: str = "") -> str:
        """[1, rows, columns, channels] -> [*places.shape, channels]. The place after the last cell is the padding."""
        listed = self.reshape(cells, -1, channels)
        padded = self.add("Pad", listed, self.constant([0, 0, 1, 0], np.int64), zero)
        return self.add("Gather", padded, self.constant(places, np.int32))
