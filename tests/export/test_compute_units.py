"""Accepting a bundle on a Mac. A fake stands in for Core ML, so this tests our side alone, and needs no torch."""

import json
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from safetensors.numpy import load_file

from fewshot_mobile.runtime.bundle.opening import Bundle, read_manifest
from fewshot_mobile.support.errors import FsmError
from fsm_export.checks.accepting import accept
from fsm_export.checks.parity import check_graphs
from fsm_export.checks.units import UnitsCheck, Verdict, judge
from fsm_export.checks.verify import not_checked
from fsm_export.coreml.predicting import core_ml
from tests.runtime.bundles import edit_manifest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Core ML bundles are not made on Windows")


@pytest.fixture
def bundle(tiny_bundle, tmp_path):
    """Only the fake can run it: its graphs are those of the ONNX bundle."""
    folder = shutil.copytree(tiny_bundle, tmp_path / "bundle")
    edit_manifest(folder, lambda manifest: manifest.update(target="coreml", precision="float16"))
    return folder


@pytest.fixture
def mac(monkeypatch, tiny_bundle):
    """Call it with the faults of the compute units."""
    monkeypatch.setattr(platform, "mac_ver", lambda: ("14.5", (), "arm64"))
    monkeypatch.setattr("fsm_export.checks.verify.interpreters", lambda folder, manifest: {})
    monkeypatch.syspath_prepend(Path(__file__).parent / "fake_core_ml")
    return lambda **faults: monkeypatch.setenv("FAKE_CORE_ML", json.dumps({"bundle": str(tiny_bundle), **faults}))


def golden_of(bundle):
    return load_file(bundle / "golden.safetensors")


def test_a_bundle_is_kept_with_the_units_whose_answers_are_right(bundle, mac):
    mac(ALL="crashes", CPU_AND_NE="rounds", CPU_AND_GPU="errs")
    units, _ = accept(bundle)
    assert read_manifest(bundle).compute_units == ("cpuAndNeuralEngine", "cpuOnly")
    crashed, _, wrong, _ = str(units).splitlines()
    assert crashed.startswith("Core ML, compute units: all: fails; it crashed (Terminated")
    assert crashed.endswith("while it ran classifier.onnx")
    assert "cpuAndGPU: fails; answers: largest error" in wrong


def test_the_rounding_that_passes_is_past_the_limit_of_float16(bundle, mac):
    mac(ALL="rounds")
    with core_ml(bundle, read_manifest(bundle), "ALL") as run:
        assert not check_graphs("", run, read_manifest(bundle), golden_of(bundle)).passed


def test_a_bundle_that_no_unit_runs_is_refused_with_the_cause(bundle, mac):
    mac(ALL="overflows", CPU_AND_NE="reshapes", CPU_AND_GPU="crashes", CPU_ONLY="refuses")
    before = (bundle / "manifest.json").read_bytes()
    with pytest.raises(FsmError, match=r"not kept: it passes on none .* classifier.onnx: no such operation. Try --pre"):
        accept(bundle)
    assert (bundle / "manifest.json").read_bytes() == before


def test_right_answers_do_not_excuse_a_grossly_wrong_graph(tiny_bundle):
    opened = Bundle.open(tiny_bundle)
    golden = golden_of(tiny_bundle)
    assert judge("all", opened.run, opened.manifest, golden).passed
    verdict = judge("all", opened.run, opened.manifest, golden | {"film": golden["film"] * 2})
    assert not verdict.passed and "(in film)" in verdict.reason


def test_a_bundle_fails_where_a_unit_that_it_records_does():
    verdicts = [Verdict("all", False, ""), Verdict("cpuOnly", True, "")]
    assert UnitsCheck(verdicts, recorded=["cpuOnly"]).passed
    assert not UnitsCheck(verdicts, recorded=["all", "cpuOnly"]).passed


def test_off_a_recent_mac_nothing_is_recorded_and_the_report_says_so(bundle, mac, monkeypatch):
    assert not_checked("coreml") == []
    monkeypatch.setattr(platform, "mac_ver", lambda: ("13.6", (), "arm64"))
    before = (bundle / "manifest.json").read_bytes()
    accept(bundle)
    assert (bundle / "manifest.json").read_bytes() == before
    assert "macOS 14" in not_checked("coreml")[0]


def test_accepting_needs_no_torch(onnx_bundle):
    program = (
        "import pathlib, sys; sys.modules['torch'] = None\n"
        "from fsm_export.checks.accepting import accept; accept(pathlib.Path(sys.argv[1]))"
    )
    subprocess.run([sys.executable, "-c", program, onnx_bundle], check=True)


def test_a_runtime_passes_over_units_that_it_does_not_know(onnx_bundle):
    edit_manifest(onnx_bundle, lambda manifest: manifest.update(compute_units=["cpuAndQuantum"]))
    assert Bundle.open(onnx_bundle).manifest.compute_units == ("cpuAndQuantum",)
