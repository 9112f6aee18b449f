"""Finds the weights in a bundle's file, and cuts them out."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

from fewshot_mobile.runtime.templates.index import Gap
from fewshot_mobile.runtime.templates.rounding import to_bytes
from fewshot_mobile.runtime.templates.tensors import Tensors, as_stored

FEWEST_VALUES = 16
_TOLERANCES = {4: 1e-5, 2: 1e-3, 1: 1e-3}  # relative, by the bytes in a value
_ONNX_TYPES = {onnx.TensorProto.FLOAT: np.float32, onnx.TensorProto.FLOAT16: np.float16, onnx.TensorProto.INT8: np.int8}
# Core ML's weight file: a header, then for each tensor a record and its values. Each starts at a multiple of 64 bytes.
_BLOB_ALIGNMENT = 64
_BLOB_RECORD = struct.Struct("<IIQQ")  # a mark, the type, the size and the offset
_BLOB_TYPES = {1: np.float16, 2: np.float32}


class Stored(NamedTuple):
    offset: int
    values: NDArray[Any]


class Cut(NamedTuple):
    rest: bytes
    gaps: list[Gap]
    filled: bytes
    """The file as filling will make it. It differs from the original in the last bits of folded or resized weights."""
    kept: list[NDArray[Any]]
    """The tensors that stay in `rest`."""


def cut(name: str, data: bytes, tensors: Tensors) -> Cut:
    rest = bytearray()
    filled = bytearray(data)
    gaps = []
    kept = []
    start = 0
    for offset, values in stored_tensors(name, data):
        if (source := _source_of(values, tensors)) is None:
            kept.append(values)
            continue
        rest += data[start:offset]
        gap = Gap(len(rest), *source, half=values.itemsize == 2, in_bytes=values.itemsize == 1)
        gaps.append(gap)
        start = offset + values.nbytes
        filled[offset:start] = as_stored(tensors[gap.tensor], gap).tobytes()
    return Cut(bytes(rest + data[start:]), gaps, bytes(filled), kept)


def stored_tensors(name: str, data: bytes) -> list[Stored]:
    """The file's weights, flat and in its order, but for the smallest."""
    found = _in_onnx(data) if name.endswith(".onnx") else _in_blob(data) if name.endswith("/weight.bin") else []
    return [each for each in found if each.values.size >= FEWEST_VALUES]


def _in_onnx(data: bytes) -> Iterator[Stored]:
    start = 0
    for tensor in onnx.load_from_string(data).graph.initializer:
        start = data.index(tensor.SerializeToString(), start)
        if tensor.data_type in _ONNX_TYPES:
            values = tensor.raw_data
            yield Stored(data.index(values, start), np.frombuffer(values, _ONNX_TYPES[tensor.data_type]))


def _in_blob(data: bytes) -> Iterator[Stored]:
    record = _BLOB_ALIGNMENT
    while record < len(data):
        _, kind, size, offset = _BLOB_RECORD.unpack_from(data, record)
        if kind in _BLOB_TYPES:
            yield Stored(offset, np.frombuffer(data[offset : offset + size], _BLOB_TYPES[kind]))
        record = offset + size + -size % _BLOB_ALIGNMENT


def _source_of(values: NDArray[Any], tensors: Tensors) -> tuple[str, bool] | None:
    """The name of the tensor that these values are, and whether it is transposed."""
    wide = values.astype(np.float32)
    limit = _TOLERANCES[values.itemsize] * np.linalg.norm(wide)
    errors = {}
    for name, tensor in tensors.items():
        if tensor.size == values.size:
            for transposed, laid in enumerate(_layouts(tensor, values.itemsize)):
                if np.linalg.norm(laid.flat[:FEWEST_VALUES] - wide[:FEWEST_VALUES]) < limit:  # Most fail at once.
                    errors[name, bool(transposed)] = np.linalg.norm(laid.ravel() - wide)
    return min((source for source, error in errors.items() if error < limit), key=errors.__getitem__, default=None)


def _layouts(tensor: NDArray[Any], bytes_each: int) -> list[NDArray[Any]]:
    """What a file may hold of the tensor. The second is its transpose."""
    if bytes_each == 1:
        return [to_bytes(tensor)] if tensor.ndim == 4 else []
    return [tensor, tensor.T] if tensor.ndim == 2 else [tensor]
