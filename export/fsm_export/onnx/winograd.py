"""Rewrites 3 by 3 convolutions by Winograd's minimal filtering (Lavin and Gray, 2016), with far fewer products.

The map is cut into overlapping tiles. Tiles and kernels are carried to a basis in which filtering is one product for
each place of a tile, and the products are carried back. The result differs only by float32's rounding.

ONNX Runtime's WebAssembly has no such kernel, and its time goes with the products. The file keeps the kernels as they
were, and the runtime transforms them once, as it loads.
"""

import math
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.polynomial import polynomial
from numpy.typing import NDArray
from onnx import helper

from fsm_export.onnx.editing import NodeWriter, attribute

KERNEL = 3
POINTS = {4: (0, 1, -1, 0.5, -2), 2: (0, 1, -1)}
"""By the side of a tile's output, largest first: where the polynomials are sampled, besides infinity."""
FEWEST_TILES = 49
"""A transformed kernel is up to four times as large. With fewer tiles, its memory costs more than it saves."""
FEWEST_CHANNELS = 64
"""With fewer, transforming the tiles costs about as much as the products that it saves."""
_PLAIN = {"group": 1, "strides": [1, 1], "dilations": [1, 1], "auto_pad": b"NOTSET"}

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class _Tiling:
    height: int
    width: int
    step: int
    """The side of a tile's output, and so the distance between tiles."""

    @property
    def side(self) -> int:
        return self.step + KERNEL - 1

    @property
    def grid(self) -> tuple[int, int]:
        return math.ceil(self.height / self.step), math.ceil(self.width / self.step)

    def input_places(self) -> NDArray[np.intp]:
        """[side, side, tiles down, tiles across]: the number of the map's cell there, or of the padding."""
        cells = self.height * self.width
        numbers = np.arange(cells).reshape(self.height, self.width)
        padded = np.pad(numbers, (1, self.step), constant_values=cells)
        row, column, down, across = np.indices((self.side, self.side, *self.grid))
        return np.asarray(padded[self.step * down + row, self.step * across + column])

    def output_places(self) -> NDArray[np.intp]:
        """[1, height, width]: where each cell of the result lies in [step, step, tiles down, tiles across]."""
        (down, across), (row, column) = np.divmod(np.indices((self.height, self.width)), self.step)
        places = np.ravel_multi_index((row, column, down, across), (self.step, self.step, *self.grid))
        return np.asarray(places)[None]


def use_winograd(body: onnx.GraphProto) -> None:
    """For each convolution that gains by it."""
    values = (*body.input, *body.value_info, *body.output)
    shapes = {value.name: [axis.dim_value for axis in value.type.tensor_type.shape.dim] for value in values}
    kernels = {tensor.name: list(tensor.dims) for tensor in body.initializer}
    writer = NodeWriter(body, "winograd")
    for node in body.node:
        if _is_suited(node, kernels) and node.input[0] in shapes and (tiling := _tiling_of(shapes[node.input[0]])):
            _rewrite(writer, node, kernels[node.input[1]], tiling)
        else:
            writer.nodes.append(node)
    body.ClearField("node")
    body.node.extend(writer.nodes)


def _is_suited(node: onnx.NodeProto, kernels: dict[str, list[int]]) -> bool:
    if node.op_type != "Conv" or node.input[1] not in kernels:
        return False
    outputs, inputs, *taps = kernels[node.input[1]]
    is_plain = all(attribute(node, name, usual) == usual for name, usual in _PLAIN.items())
    keeps_size = taps == [KERNEL, KERNEL] and attribute(node, "pads", None) == [1, 1, 1, 1]
    return is_plain and keeps_size and min(outputs, inputs) >= FEWEST_CHANNELS


def _tiling_of(shape: list[int]) -> _Tiling | None:
    photos, _, height, width = shape
    tilings = (_Tiling(height, width, step) for step in POINTS)
    return next((each for each in tilings if photos == 1 and math.prod(each.grid) >= FEWEST_TILES), None)


def _rewrite(writer: NodeWriter, node: onnx.NodeProto, kernel_shape: list[int], tiling: _Tiling) -> None:
    """It works with the channels last. ONNX Runtime cancels the transposes between one such layer and the next."""
    source, kernel, *bias = node.input
    outputs, inputs = kernel_shape[:2]
    places = tiling.side**2
    of_tile, of_kernel, of_products = _transforms(tiling.step)

    taps = writer.reshape(writer.add("Transpose", kernel, perm=[2, 3, 1, 0]), KERNEL**2, -1)
    weights = writer.add("MatMul", writer.constant(np.kron(of_kernel, of_kernel), np.float32), taps)

    cells = writer.add("Transpose", source, perm=[0, 2, 3, 1])
    tiles = _along_both_axes(writer, of_tile, writer.gather_cells(cells, inputs, tiling.input_places()))
    products = writer.add(
        "MatMul", writer.reshape(tiles, places, -1, inputs), writer.reshape(weights, places, inputs, outputs)
    )
    filtered = writer.reshape(_along_both_axes(writer, of_products, products), -1, outputs)

    result = writer.add("Gather", filtered, writer.constant(tiling.output_places(), np.int32))
    if bias:
        result = writer.add("Add", result, *bias)
    writer.nodes.append(helper.make_node("Transpose", [result], node.output, perm=[0, 3, 1, 2]))


def _along_both_axes(writer: NodeWriter, matrix: Matrix, tiles: str) -> str:
    """[old, old, ...] -> [new, new, ...], for a matrix [new, old]."""
    new, old = matrix.shape
    name = writer.constant(matrix, np.float32)
    along_one = writer.add("MatMul", name, writer.reshape(tiles, old, -1))
    return writer.add("MatMul", name, writer.reshape(along_one, new, old, -1))


def _transforms(step: int) -> tuple[Matrix, Matrix, Matrix]:
    """Along one axis, of a tile, a kernel and their products: the paper's Bᵀ, G and Aᵀ, by Toom and Cook's rule."""
    points = np.array(POINTS[step], np.float64)
    others = [np.delete(points, place) for place in range(len(points))]
    vanishing = [np.append(polynomial.polyfromroots(roots), 0) for roots in others]
    of_tile = np.array([*vanishing, polynomial.polyfromroots(points)], np.float64)
    divisors = [np.prod(point - roots) for point, roots in zip(points, others, strict=True)]
    of_kernel = _powers(points, KERNEL) / np.append(divisors, 1)[:, None]
    return of_tile, of_kernel, _powers(points, step).T


def _powers(points: Matrix, count: int) -> Matrix:
    """A row for each point, and then one for infinity, where only the highest power counts."""
    return np.vstack([np.vander(points, count, increasing=True), np.eye(count)[-1]])
