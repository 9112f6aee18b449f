"""ONNX models of one layer, for the passes that rewrite layers."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

RANDOM = np.random.default_rng(0)


def layer(kind, shape, weight, **attributes):
    constants = {"weight": weight} | ({"bias": RANDOM.normal(size=len(weight))} if kind == "Conv" else {})
    graph = helper.make_graph(
        [
            helper.make_node("Identity", ["x"], ["source"]),
            helper.make_node(kind, ["source", *constants], ["y"], **attributes),
        ],
        "layer",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()],
        value_info=[helper.make_tensor_value_info("source", TensorProto.FLOAT, shape)],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)


def output_of(model, x):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x.astype(np.float32)})[0]


def as_loaded(model, folder):
    """The graph that is left once ONNX Runtime has worked out all that does not depend on the inputs."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folder / "loaded.onnx")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    return onnx.load(folder / "loaded.onnx").graph
