"""Evaluates a saved Core ML package, weights included, on any system.

It is not Core ML: docs/guides/export.md says how.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np

from fewshot_mobile.runtime.bundle.manifest import TensorSpec
from fewshot_mobile.support.errors import FsmError
from fsm_export.checks.parity import Tensors
from fsm_export.coreml.mil_operations import OPERATIONS
from fsm_export.coreml.mil_windows import Array
from fsm_export.coreml.tools import coremltools
from fsm_export.quiet import quiet

HALF_MAX = 65504.0


class Program:
    """The main function of an ML Program."""

    def __init__(self, name: str, function: Any, description: Any) -> None:
        self.name = name
        self._function = function
        self.inputs = tuple(map(_tensor_spec, description.input))
        self.outputs = tuple(map(_tensor_spec, description.output))
        self._constants: dict[Any, Any] = {}
        self._steps = []
        for operation in function.operations:
            if operation.op_type == "const":
                self._constants[operation.outputs[0]] = _value(operation.outputs[0].val)
            elif operation.op_type not in OPERATIONS:
                raise FsmError(f"{name} cannot be checked: the interpreter does not know {operation.op_type!r}")
            elif operation.op_type.startswith("constexpr_"):
                self._constants |= self._evaluate(operation, self._constants, half=True)
            else:
                self._steps.append(operation)

    @classmethod
    def load(cls, path: Path) -> Self:
        ct = coremltools()
        from coremltools.converters.mil.frontend.milproto.load import load

        try:
            with quiet():
                package = ct.models.MLModel(str(path), skip_model_load=True)
                spec = package.get_spec()
                function = load(spec, spec.specificationVersion, package.weights_dir).functions["main"]
        except Exception as error:  # Its errors have no common base.
            raise FsmError(f"{path.name} is not an ML Program that coremltools can read: {error}") from None
        return cls(path.name, function, spec.description)

    @np.errstate(all="ignore")  # The checks judge what is not finite.
    def run(self, tensors: Tensors, half: bool) -> Tensors:
        """Runs on those of `tensors` that it takes. With `half`, each result of type float16 is rounded to it."""
        values = dict(self._constants)
        for spec in self.inputs:
            value = np.asarray(tensors[spec.name], np.float32)
            values[self._function.inputs[spec.name]] = value.transpose(0, 3, 1, 2) if spec.dtype == "uint8" else value
        for operation in self._steps:
            values.update(self._evaluate(operation, values, half))
        return {output.name: np.array(values[output], order="C") for output in self._function.outputs}

    def _evaluate(self, operation: Any, values: dict[Any, Any], half: bool) -> Iterator[tuple[Any, Array]]:
        where = f"{operation.op_type} {operation.name!r}"
        arguments = {
            name: [values[each] for each in given] if isinstance(given, list | tuple) else values[given]
            for name, given in operation.inputs.items()
        }
        try:
            results = OPERATIONS[operation.op_type](**arguments)
        except (TypeError, KeyError, ValueError, RuntimeError, AttributeError, IndexError) as error:
            raise FsmError(f"{self.name} cannot be checked: the interpreter cannot run {where} ({error})") from None
        for output, result in zip(operation.outputs, results if isinstance(results, tuple) else [results], strict=True):
            if tuple(result.shape) != tuple(output.shape):
                raise FsmError(f"{self.name} declares {where} as {list(output.shape)}, not {list(result.shape)}")
            if half and output.dtype.__name__ == "fp16":
                if (peak := _peak(operation.op_type, arguments, result)) > HALF_MAX:
                    raise FsmError(f"{self.name} overflows float16: {where} reaches {peak:.3g}")
                result = result.astype(np.float16).astype(np.float32)
            yield output, result


def _peak(kind: str, arguments: dict[str, Any], result: Array) -> float:
    """The largest value that the operation has to hold."""
    peak = float(np.abs(result).max())
    if kind == "layer_norm":  # Apple does not say in what precision it squares the input, so assume the worst.
        return max(peak, float(np.abs(arguments["x"] - arguments["x"].mean(-1, keepdims=True)).max()) ** 2)
    return peak


def _value(constant: Any) -> Any:
    array = np.asarray(constant)
    if array.dtype.kind == "f" or array.dtype in (np.int8, np.uint8):
        return array.astype(np.float32)
    return array.tolist()


def _tensor_spec(feature: Any) -> TensorSpec:
    """An input or output as a manifest would list it."""
    types = coremltools().proto.FeatureTypes_pb2
    image = feature.type.imageType
    array = feature.type.multiArrayType
    if image.colorSpace == types.ImageFeatureType.RGB:
        return TensorSpec(feature.name, "uint8", (1, image.height, image.width, 3))
    if array.dataType == types.ArrayFeatureType.FLOAT32:
        return TensorSpec(feature.name, "float32", tuple(array.shape))
    raise FsmError(f"{feature.name!r} of a Core ML package is neither an RGB image nor a float32 array")
