"""The interpreter's arithmetic, against PyTorch's."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from fsm_export.coreml.mil_operations import OPERATIONS

RANDOM = np.random.default_rng(0)
MAPS = RANDOM.normal(size=(2, 6, 9, 12)).astype(np.float32)


def assert_same(ours, theirs):
    assert ours.dtype == np.float32
    np.testing.assert_allclose(ours, theirs.numpy(), rtol=1e-5, atol=1e-5, strict=True)


@pytest.mark.parametrize("groups", [1, 2, 6])
@pytest.mark.parametrize(("strides", "dilations"), [([1, 1], [1, 1]), ([2, 3], [1, 1]), ([1, 2], [3, 2])])
@pytest.mark.parametrize(
    ("name", "twin"), [("conv", functional.conv2d), ("conv_transpose", functional.conv_transpose2d)]
)
def test_convolutions(name, twin, strides, dilations, groups):
    weight = RANDOM.normal(size=(6, 6 // groups, 3, 2)).astype(np.float32)
    bias = RANDOM.normal(size=6).astype(np.float32)
    ours = OPERATIONS[name](MAPS, weight, strides, "custom", [2, 2, 1, 1], dilations, groups, bias)
    tensors = map(torch.from_numpy, (MAPS, weight, bias))
    assert_same(ours, twin(*tensors, stride=strides, padding=[2, 1], dilation=dilations, groups=groups))


@pytest.mark.parametrize("ceil_mode", [False, True])
@pytest.mark.parametrize("exclude", [False, True])
def test_pooling(ceil_mode, exclude):
    layout = (MAPS, [3, 3], [2, 2], "custom", [1, 1, 1, 1], ceil_mode)
    maps = torch.from_numpy(MAPS)
    assert_same(OPERATIONS["max_pool"](*layout), functional.max_pool2d(maps, 3, 2, 1, ceil_mode=ceil_mode))
    assert_same(OPERATIONS["avg_pool"](*layout, exclude), functional.avg_pool2d(maps, 3, 2, 1, ceil_mode, not exclude))


@pytest.mark.parametrize(
    ("name", "options", "twin"),
    [
        ("erf", {}, torch.erf),
        ("gelu", {"mode": "EXACT"}, functional.gelu),
        ("gelu", {"mode": "TANH_APPROXIMATION"}, lambda x: functional.gelu(x, approximate="tanh")),
        ("elu", {"alpha": np.float32(0.5)}, lambda x: functional.elu(x, 0.5)),
        ("silu", {}, functional.silu),
        ("softmax", {"axis": 1}, lambda x: x.softmax(1)),
        ("layer_norm", {"axes": [-1], "epsilon": np.float32(1e-5)}, lambda x: functional.layer_norm(x, [12])),
    ],
)
def test_activations_and_norms(name, options, twin):
    assert_same(OPERATIONS[name](3 * MAPS, **options), twin(torch.from_numpy(3 * MAPS)))
