"""A step added to coremltools' pipeline. Importing this module imports coremltools."""

from typing import Any

import numpy as np
from coremltools import PassPipeline
from coremltools.converters.mil import Builder
from coremltools.converters.mil.mil.passes.graph_pass import AbstractGraphPass
from coremltools.converters.mil.mil.passes.pass_registry import register_pass

from fewshot_mobile.runtime.templates.rounding import to_half


@register_pass(namespace="fsm", name="round_kernels")
class _RoundKernels(AbstractGraphPass):  # type: ignore[misc]
    """Chooses each kernel's float16 values, once batch norms are folded in and before the plain cast would."""

    def apply(self, prog: Any) -> None:
        with prog.functions["main"] as block:
            weights = {operation.weight for operation in block.operations if operation.op_type == "conv"}
            for operation in list(block.operations):
                if operation.op_type == "const" and (old := operation.outputs[0]) in weights:
                    new = Builder.const(val=to_half(old.val).astype(np.float32), before_op=operation)
                    block.replace_uses_of_var_after_op(operation, old, new)


def float16_pipeline() -> Any:
    pipeline = PassPipeline.DEFAULT
    pipeline.insert_pass(pipeline.passes.index("common::add_fp16_cast"), "fsm::round_kernels")
    return pipeline
