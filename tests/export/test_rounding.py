"""Rounding to float16 and to 8 bits, on single layers."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from fewshot_mobile.support.errors import FsmError
from fsm_export.checks.parity import relative_error
from tests.export.layers import RANDOM, as_loaded, layer, output_of
from tests.export.optional import coremltools_or_skip

pytestmark = pytest.mark.slow


def error_in_8_bits(model, x, part=...):
    from fsm_export.quantisation.onnx_int8 import quantise

    expected = output_of(model, x)
    quantise(model, [{"x": RANDOM.normal(size=x.shape).astype(np.float32)} for _ in range(4)])
    assert "MatMulInteger" in [node.op_type for node in model.graph.node]
    assert "weight" not in [tensor.name for tensor in model.graph.initializer]
    return relative_error(output_of(model, x)[part], expected[part])


@pytest.mark.parametrize(
    ("kernel", "attributes"),
    [
        ((3, 3), {"pads": [1, 1, 1, 1]}),
        ((3, 2), {"pads": [0, 1, 2, 0], "strides": [2, 1]}),
        ((3, 3), {"dilations": [2, 1]}),
        ((1, 1), {"strides": [2, 2]}),
        ((1, 1), {}),
    ],
)
def test_an_8_bit_convolution_follows_the_float_one_far_outside_its_calibration(kernel, attributes):
    model = layer("Conv", [1, 64, 9, 7], RANDOM.normal(size=(64, 64, *kernel)), **attributes)
    assert error_in_8_bits(model, 50 * RANDOM.normal(size=(1, 64, 9, 7))) < 0.03


def test_the_largest_sums_do_not_saturate():
    """With every input and weight at its top, 16-bit pairs would overflow on x86 without VNNI."""
    model = layer("MatMul", [1, 3, 384], np.ones((384, 384)))
    assert error_in_8_bits(model, np.ones((1, 3, 384))) < 0.01
    levels = next(numpy_helper.to_array(each) for each in model.graph.initializer if each.data_type == TensorProto.INT8)
    assert np.abs(levels[::2].astype(int) + levels[1::2]).max() <= 128


def test_a_faint_token_keeps_its_precision_beside_a_strong_one():
    weight, tokens = RANDOM.normal(size=(1024, 256)), RANDOM.normal(size=(1, 3, 1024)) * [[1e-4], [0], [1]]
    assert error_in_8_bits(layer("MatMul", [1, 3, 1024], weight), tokens, np.s_[0, :2]) < 0.03


def test_an_input_of_zeros_gives_the_bias():
    assert error_in_8_bits(layer("Conv", [1, 64, 4, 4], np.ones((64, 64, 1, 1))), np.zeros((1, 64, 4, 4))) < 1e-6


def test_a_kernels_float16_errors_cancel_on_a_smooth_input():
    from fewshot_mobile.runtime.templates.rounding import to_half

    weights = RANDOM.normal(size=(40, 40, 3, 3)).astype(np.float32)
    plain, ours = (rounded.astype(np.float32) - weights for rounded in (weights.astype(np.float16), to_half(weights)))
    assert ours.sum((2, 3)).std() < 0.6 * plain.sum((2, 3)).std()


def test_a_compact_kernel_takes_a_byte_a_weight_and_is_widened_once(tmp_path):
    from fsm_export.onnx.compact import compact_kernels

    kernel = RANDOM.normal(size=(340, 340, 3, 3)).astype(np.float32) * np.float32(np.arange(340))[:, None, None, None]
    maps = RANDOM.normal(size=(1, 340, 3, 3)).astype(np.float32)
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "xy"]
    node = helper.make_node("Conv", ["x", "w"], ["y"])
    body = helper.make_graph([node], "one", *ends, [numpy_helper.from_array(kernel, "w")])
    compact_kernels(body)
    model = helper.make_model(body, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    assert model.ByteSize() < 1.01 * kernel.size
    assert relative_error(output_of(model, maps).ravel(), (kernel * maps).sum((1, 2, 3))) < 0.02
    assert [node.op_type for node in as_loaded(model, tmp_path).node] == ["Conv"]


def test_core_ml_stores_kernels_so_rounded(tmp_path):
    coremltools_or_skip()
    import torch

    from fewshot_mobile.models.focus.bundle import DESCRIPTIONS
    from fewshot_mobile.runtime.bundle.manifest import ModelSpec
    from fewshot_mobile.runtime.templates.rounding import to_half
    from fsm_export.coreml.writer import write_coreml
    from fsm_export.parts.graphs import Graph

    class Layer(torch.nn.Conv2d):
        def forward(self, maps):
            return (super().forward(maps),)

    conv = Layer(4, 4, 3)
    graph = Graph("classifier", conv, {"maps": torch.ones(1, 4, 3, 3)}, {"local": torch.ones(1)}, DESCRIPTIONS)
    package = tmp_path / write_coreml(graph, tmp_path, "float16", ModelSpec("one", "layer", "MIT"))
    assert to_half(conv.weight.detach().numpy()).tobytes() in next(package.rglob("weight.bin")).read_bytes()


def test_core_ml_stores_the_very_weights_that_calibration_chose(tiny_model, tmp_path, monkeypatch):
    coremltools_or_skip()
    import torch

    from fewshot_mobile.runtime.bundle.manifest import ModelSpec
    from fsm_export.coreml.mil_interpreter import Program
    from fsm_export.coreml.writer import write_coreml
    from fsm_export.parts.graphs import graphs_of
    from fsm_export.quantisation import coreml_int8
    from fsm_export.quantisation.calibration import calibration_samples

    monkeypatch.setattr(coreml_int8, "LARGEST_UNCHANGED", 1500)
    samples = calibration_samples(tiny_model.model, [])
    photo = torch.from_numpy(samples[0]["photo"])
    trunk = graphs_of(coreml_int8.with_rounded_weights(tiny_model.model, samples), photo)[0]
    package = tmp_path / write_coreml(trunk, tmp_path, "int8", ModelSpec("tiny", "tiny", "MIT"))
    assert b"constexpr_affine_dequantize" in next(package.rglob("*.mlmodel")).read_bytes()
    found = Program.load(package).run(samples[0], half=False)["maps"]
    assert relative_error(found, trunk.outputs["maps"].numpy()) < 0.5 * relative_error(found, samples[0]["maps"]) < 0.02


def test_a_calibration_folder_without_photos_is_refused(tmp_path):
    from fsm_export.quantisation.calibration import read_photos

    for folder in (tmp_path, tmp_path / "missing"):
        with pytest.raises(FsmError, match="--calibration needs a folder of photos"):
            read_photos(folder)
