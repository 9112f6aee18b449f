"""Winograd's form of a convolution, which a compact bundle has."""

import onnx
import pytest

from fewshot_mobile.runtime.bundle.model_lookup import resolve_bundle
from fsm_export.checks.parity import relative_error
from fsm_export.onnx.winograd import use_winograd
from tests.export.layers import RANDOM, as_loaded, layer, output_of

SAME = {"pads": [1, 1, 1, 1]}


def kinds_in(graph):
    return [node.op_type for node in graph.node]


@pytest.mark.parametrize("has_bias", [True, False])
@pytest.mark.parametrize("size", [(28, 28), (14, 14), (29, 34), (31, 27), (13, 17), (1, 200)], ids=str)
def test_a_rewritten_convolution_gives_the_same_map(size, has_bias):
    x = RANDOM.normal(size=(1, 64, *size))
    model = layer("Conv", x.shape, RANDOM.normal(size=(70, 64, 3, 3)), **SAME)
    if not has_bias:
        del model.graph.node[-1].input[2]
    expected = output_of(model, x)
    use_winograd(model.graph)
    assert "Conv" not in kinds_in(model.graph)
    found = output_of(model, x)
    assert found.shape == expected.shape
    assert relative_error(found, expected) < 1e-5


@pytest.mark.parametrize(
    ("shape", "kernel", "attributes"),
    [
        pytest.param((1, 64, 28, 28), (64, 64, 3, 3), SAME | {"strides": [2, 2]}, id="strided"),
        pytest.param((1, 64, 28, 28), (64, 64, 3, 3), SAME | {"dilations": [2, 2]}, id="dilated"),
        pytest.param((1, 128, 28, 28), (128, 64, 3, 3), SAME | {"group": 2}, id="grouped"),
        pytest.param((1, 64, 28, 28), (64, 64, 3, 3), {}, id="unpadded"),
        pytest.param((1, 64, 28, 28), (64, 64, 5, 5), SAME, id="larger kernel"),
        pytest.param((1, 64, 28), (64, 64, 3), {"pads": [1, 1]}, id="one axis"),
        pytest.param((2, 64, 28, 28), (64, 64, 3, 3), SAME, id="a batch"),
        pytest.param((1, 64, 7, 7), (64, 64, 3, 3), SAME, id="few tiles"),
        pytest.param((1, 3, 28, 28), (64, 3, 3, 3), SAME, id="few channels"),
    ],
)
def test_any_other_convolution_is_left_alone(shape, kernel, attributes):
    model = layer("Conv", shape, RANDOM.normal(size=kernel), **attributes)
    before = model.SerializeToString()
    use_winograd(model.graph)
    assert model.SerializeToString() == before


def test_the_file_keeps_the_small_kernel_and_loading_transforms_it(tmp_path):
    model = layer("Conv", (1, 256, 28, 28), RANDOM.normal(size=(256, 256, 3, 3)), **SAME)
    plain_bytes = model.ByteSize()
    use_winograd(model.graph)
    assert model.ByteSize() < 1.01 * plain_bytes
    shapes = [list(tensor.dims) for tensor in as_loaded(model, tmp_path).initializer]
    assert [36, 256, 256] in shapes
    assert [256, 256, 3, 3] not in shapes


@pytest.mark.slow
@pytest.mark.parametrize(("precision", "convolutions"), [("compact", 5), ("float16", 15)])
def test_only_the_compact_trunk_has_it_and_keeps_only_its_strided_convolutions(precision, convolutions):
    trunk = onnx.load(resolve_bundle("fast", precision) / "trunk.onnx")
    assert kinds_in(trunk.graph).count("Conv") == convolutions
