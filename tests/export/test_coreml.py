import json

import numpy as np
import pytest

from fewshot_mobile._version import __version__
from fewshot_mobile.support.errors import FsmError
from fsm_export.checks.verify import verify_bundle
from tests.conftest import ROOT
from tests.export.commands import assert_sound, contents, fsm, reseal
from tests.export.optional import coremltools_or_skip

pytestmark = pytest.mark.slow
GRAPHS = ["trunk", "set_encoder", "film_generator", "classifier", "film_gradient"]
DATA = "Data/com.apple.CoreML"


def spec_of(folder, graph):
    import coremltools

    return coremltools.utils.load_spec(str(folder / f"{graph}.mlpackage" / DATA / "model.mlmodel"))


def operations_of(spec):
    return spec.mlProgram.functions["main"].block_specializations["CoreML7"].operations


@pytest.fixture
def without_gradient(coreml_bundle):
    """Its checks take half the time."""
    reseal(coreml_bundle, lambda manifest: manifest["graphs"].pop("film_gradient"))
    return coreml_bundle


def test_a_graph_with_no_weights_has_no_empty_folder_for_git_to_drop(tmp_path):
    coremltools_or_skip()
    import torch

    from fewshot_mobile.models.focus.bundle import DESCRIPTIONS
    from fewshot_mobile.runtime.bundle.manifest import ModelSpec
    from fsm_export.coreml.writer import write_coreml
    from fsm_export.parts.graphs import Graph

    class Square(torch.nn.Module):
        def forward(self, maps):
            return (maps * maps,)

    graph = Graph("classifier", Square(), {"maps": torch.ones(2)}, {"local": torch.ones(2)}, DESCRIPTIONS)
    write_coreml(graph, tmp_path, "float32", ModelSpec("one", "layer", "MIT"))
    assert [path for path in tmp_path.rglob("*") if path.is_dir() and not any(path.iterdir())] == []


def test_the_report_says_which_checks_ran(coreml_export):
    lines = coreml_export[1].splitlines()
    assert [line.partition(":")[0] for line in lines[:4]] == [
        "MIL interpreter, float32",
        "MIL interpreter, float32, against autograd",
        "MIL interpreter, simulated float16",
        "MIL interpreter, simulated float16, against autograd",
    ]
    assert ("Core ML itself: not run" in coreml_export[1]) != ("Core ML, compute units: all" in coreml_export[1])
    assert "coreml, float16" in lines[-1]
    assert coreml_export[2].splitlines() == lines[:-1]


@pytest.mark.parametrize("graph", GRAPHS)
def test_a_package_is_a_described_float16_program_for_ios_17(coreml_export, graph):
    folder = coreml_export[0]
    manifest, spec = json.loads((folder / "manifest.json").read_bytes()), spec_of(folder, graph)
    assert manifest["graphs"][graph]["path"] == f"{graph}.mlpackage"
    assert (spec.WhichOneof("Type"), spec.specificationVersion) == ("mlProgram", 8)
    about = spec.description.metadata
    assert (about.license, about.versionString) == ("Apache-2.0", __version__) and about.shortDescription
    for feature in (*spec.description.input, *spec.description.output):
        assert feature.shortDescription
        assert feature.type.WhichOneof("Type") == ("imageType" if feature.name == "photo" else "multiArrayType")
        assert feature.type.multiArrayType.WhichOneof("ShapeFlexibility") is None
    # Only the casts of the outputs leave float16.
    wide = [
        each for each in operations_of(spec) if each.type != "const" and each.outputs[0].type.tensorType.dataType == 11
    ]
    assert [each.type for each in wide] == ["cast"] * len(spec.description.output)


def test_a_bundle_names_no_path_of_this_machine(coreml_export):
    for data in contents(coreml_export[0]).values():
        assert str(ROOT).encode() not in data and b"site-packages" not in data


def test_one_corrupted_weight_fails_the_check(without_gradient):
    assert_sound(without_gradient)
    conv = next(each for each in operations_of(spec_of(without_gradient, "trunk")) if each.type == "conv")
    name = conv.inputs["weight"].arguments[0].name
    weight = next(each for each in operations_of(spec_of(without_gradient, "trunk")) if each.outputs[0].name == name)
    path = without_gradient / "trunk.mlpackage" / DATA / "weights" / "weight.bin"
    data, header = bytearray(path.read_bytes()), weight.attributes["val"].blobFileValue.offset
    size, start = np.frombuffer(data, "<u8", 2, header + 8).tolist()
    values = np.frombuffer(data, "<f2", size // 2, start)
    values[np.abs(values).argmax()] *= -1
    path.write_bytes(data)
    with pytest.raises(FsmError, match=r"weight\.bin does not match"):
        verify_bundle(without_gradient)
    reseal(without_gradient)
    passed = {check.name: check.passed for check in verify_bundle(without_gradient)}
    assert not passed["MIL interpreter, float32"] and not passed["MIL interpreter, simulated float16"]


def test_a_package_that_differs_from_the_manifest_is_named(without_gradient):
    fsm("verify", without_gradient)
    reseal(without_gradient, lambda manifest: manifest["graphs"]["classifier"]["inputs"].pop())
    with pytest.raises(FsmError, match=r"inputs and outputs of classifier\.mlpackage"):
        fsm("verify", without_gradient)


def test_an_operation_that_core_ml_lacks_is_named(tmp_path):
    coremltools_or_skip()
    import torch

    from fewshot_mobile.runtime.bundle.manifest import ModelSpec
    from fsm_export.coreml.writer import write_coreml
    from fsm_export.parts.graphs import Graph

    class Odd(torch.nn.Module):
        def forward(self, task):
            return (task.lgamma(),)

    graph = Graph("film_generator", Odd(), {"task": torch.ones(1, 2)}, {"film": torch.ones(1, 2)}, {})
    with pytest.raises(FsmError, match=r"film_generator graph cannot be converted to Core ML: .*lgamma"):
        write_coreml(graph, tmp_path, "float16", ModelSpec("odd", "odd", "MIT"))
