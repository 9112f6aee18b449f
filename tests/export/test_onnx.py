import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from fewshot_mobile.support.errors import FsmError
from fsm_export.checks.parity import Check
from fsm_export.checks.verify import verify_bundle
from tests.export.commands import assert_sound, contents, fsm, reseal
from tests.export.conftest import TINY_MODEL


def change_graph(folder, name, change):
    model = onnx.load(folder / name)
    change(model.graph)
    onnx.save(model, folder / name)
    reseal(folder)


def nudge_a_weight(graph, part=""):
    """The largest of the largest tensor whose name holds `part`."""
    tensor = max((each for each in graph.initializer if part in each.name), key=lambda each: len(each.raw_data))
    values = numpy_helper.to_array(tensor).copy()
    values.flat[np.abs(values).argmax()] *= -1
    tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))


def swap_an_activation(graph):
    next(node for node in graph.node if node.op_type in ("Relu", "Tanh")).op_type = "Abs"


def test_verify_passes_a_bundle_of_the_first_format_without_torch(tiny_bundle):
    script = (
        "import sys; sys.modules.update(torch=None, onnx=None, coremltools=None); "
        "from fewshot_mobile.cli.main import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "verify", tiny_bundle], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [line.partition(":")[0] for line in done.stdout.splitlines()] == ["ONNX Runtime", "The head"]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("trunk.onnx", nudge_a_weight),
        ("classifier.onnx", nudge_a_weight),
        ("set_encoder.onnx", swap_an_activation),
        ("film_generator.onnx", swap_an_activation),
    ],
)
def test_a_corrupted_graph_fails_the_check(onnx_bundle, name, change):
    change_graph(onnx_bundle, name, lambda graph: None)
    fsm("verify", onnx_bundle)
    change_graph(onnx_bundle, name, change)
    with pytest.raises(FsmError, match="disagrees with PyTorch"):
        fsm("verify", onnx_bundle)


def test_a_wrong_setting_fails_the_check_of_the_head(onnx_bundle):
    assert_sound(onnx_bundle)
    reseal(onnx_bundle, lambda manifest: manifest["head"]["settings"].update(ask_focus=0))
    assert [check.name for check in verify_bundle(onnx_bundle) if not check.passed] == ["The head"]


def test_a_file_that_differs_from_the_manifest_is_named(onnx_bundle):
    assert_sound(onnx_bundle)
    (onnx_bundle / "trunk.onnx").write_bytes(b"cut short")
    with pytest.raises(FsmError, match=r"trunk\.onnx does not match"):
        verify_bundle(onnx_bundle)


@pytest.mark.parametrize("data", [b"not tensors", b"\x02\0\0\0\0\0\0\0{}"])
def test_golden_vectors_that_are_damaged_or_missing_are_named(onnx_bundle, data):
    assert_sound(onnx_bundle)
    (onnx_bundle / "golden.safetensors").write_bytes(data)
    reseal(onnx_bundle)
    with pytest.raises(FsmError, match=r"golden\.safetensors"):
        verify_bundle(onnx_bundle)


def test_an_error_that_is_not_a_number_fails():
    assert Check("a runtime", {"film": 0.0, "maps": 0.0, "whole": 1e-9}, 1e-4).passed
    assert not Check("a runtime", {"film": 0.0, "maps": float("nan"), "whole": 1e-9}, 1e-4).passed


def test_calibration_photos_need_int8(tmp_path):
    with pytest.raises(FsmError, match="only with --precision int8"):
        fsm("export", TINY_MODEL, "--calibration", tmp_path, "--out", tmp_path / "out")


def test_core_ml_has_no_compact_form(tmp_path):
    with pytest.raises(FsmError, match="compact is for onnx and web"):
        fsm("export", TINY_MODEL, "--target", "coreml", "--precision", "compact", "--out", tmp_path / "out")


@pytest.mark.slow
def test_an_export_that_disagrees_is_not_kept(tiny_model, tiny_bundle, onnx_bundle, monkeypatch):
    from fsm_export import bundle

    def writer(change):
        def write(graph, folder, *_):
            model = onnx.load(tiny_bundle / f"{graph.name}.onnx")
            change(model.graph)
            onnx.save(model, folder / f"{graph.name}.onnx")
            return f"{graph.name}.onnx"

        return write

    monkeypatch.setattr(bundle, "write_onnx", writer(lambda graph: None))
    assert all(check.passed for check in bundle.export_bundle(tiny_model, "onnx", "float32", onnx_bundle))
    monkeypatch.setattr(bundle, "write_onnx", writer(nudge_a_weight))
    before = contents(onnx_bundle)
    with pytest.raises(FsmError, match=r"was not kept.*past the limit of 0\.0001"):
        bundle.export_bundle(tiny_model, "onnx", "float32", onnx_bundle)
    assert contents(onnx_bundle) == before
