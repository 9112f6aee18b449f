"""Bundles with a finder: one in ONNX, which is damaged in many ways, and one in Core ML, on a transformer."""

import json
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from fewshot_mobile import Recognizer
from fewshot_mobile.runtime.bundle.opening import Bundle, read_manifest
from fewshot_mobile.runtime.finding.graphs import CELLS, LOCATE, VERIFY
from fewshot_mobile.runtime.heads.program import graphs_in
from fewshot_mobile.runtime.photos.levelling import levelled_pixels
from fewshot_mobile.support.errors import FsmError
from fsm_export.checks.finding import check_finding
from fsm_export.checks.finding_task import teach
from fsm_export.checks.parity import check_graph_head
from fsm_export.checks.verify import verify_bundle
from tests.export.commands import assert_sound, reseal
from tests.export.optional import coremltools_or_skip
from tests.export.test_coreml import operations_of, spec_of
from tests.export.test_onnx import change_graph, nudge_a_weight, swap_an_activation
from tests.runtime.pictures import picture, pictures

pytestmark = pytest.mark.slow

HEAD = "ONNX Runtime, the head"
ALONE = f"ONNX Runtime, {CELLS}"
MATCHING = f"ONNX Runtime, {LOCATE} and {VERIFY}"
FINDING = "ONNX Runtime, finding"
LOOP = "The finder's loop"
FLOAT16 = 10  # MIL's number for that type


def exported(family, target, precision, folder):
    from fsm_export.bundle import export_bundle
    from tests.export.families import untrained_finder

    return export_bundle(untrained_finder(family), target, precision, folder)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finder")
    exported("resnet", "onnx", "float16", folder)
    return folder


@pytest.fixture
def bundle(original, tmp_path):
    """A copy to damage, which passes until then."""
    copy = shutil.copytree(original, tmp_path / "bundle")
    assert_sound(copy)
    return copy


def failures(folder):
    return {check.name: check.worst for check in verify_bundle(folder) if not check.passed}


def change_golden(folder, change):
    golden = load_file(folder / "golden.safetensors")
    change(golden)
    save_file(golden, folder / "golden.safetensors")
    reseal(folder)


def test_verify_checks_the_finder_without_torch(original):
    script = (
        "import sys; sys.modules.update(torch=None, onnx=None, coremltools=None); "
        "from fewshot_mobile.cli.main import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "verify", original], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    names = [line.partition(":")[0] for line in done.stdout.splitlines()]
    assert names == ["ONNX Runtime", HEAD, ALONE, MATCHING, FINDING, LOOP]


def test_the_graphs_that_compare_are_held_to_float32_in_a_float16_bundle(original):
    assert {check.name: check.tolerance for check in verify_bundle(original)}[MATCHING] == 1e-4


@pytest.mark.parametrize(
    ("graph", "damage", "check"),
    [
        (CELLS, swap_an_activation, ALONE),  # One weight moves it by less than float16 is allowed to.
        (LOCATE, nudge_a_weight, MATCHING),
        (VERIFY, partial(nudge_a_weight, part="generator"), MATCHING),
        (VERIFY, partial(nudge_a_weight, part="verifier"), MATCHING),
    ],
)
def test_a_corrupted_graph_fails_its_own_check(bundle, graph, damage, check):
    change_graph(bundle, f"{graph}.onnx", damage)
    assert failures(bundle).keys() - {FINDING} == {check}


@pytest.mark.parametrize(
    ("graph", "output"),
    [
        ("head_survey", "next_cell_sum"),
        ("head_focus", "next_pooled"),
        ("head_residuals", "whole_residuals"),
        ("head_sweep", "next_swept"),
        ("head_whiten", "next_local_discount"),
        ("head_rows", "templates"),
        ("head_length", "next_discounted"),
        ("head_compare", "next_softmax_sum"),
        ("head_decide", "scores"),
    ],
)
def test_an_error_in_any_graph_of_the_head_fails_its_check(original, graph, output):
    bundle, golden = Bundle.open(original), load_file(original / "golden.safetensors")

    def mistaken(name, tensors):
        outputs = bundle.run(name, tensors)
        return outputs | {output: 0.8 * outputs[output]} if name == graph else outputs

    assert check_graph_head("", bundle.run, bundle.manifest, golden).passed
    assert not check_graph_head("", mistaken, bundle.manifest, golden).passed


def test_a_profile_of_the_focus_head_relearns_and_is_answered_as_before(original, bundle, tmp_path):
    from tests.export.families import untrained_finder

    head = {"kind": "focus", "settings": untrained_finder("resnet").model.head.settings()}
    reseal(bundle, lambda manifest: manifest.update(requires=["adapter:film", "head:focus"], head=head))
    old = Recognizer.open(tmp_path / "things.fsm", bundle)
    for thing, count in enumerate((1, 2, 4)):
        old.teach(f"thing {thing}", pictures(thing, count))
    old.teach_none(pictures(None, 2))
    old.save()

    for is_relearned in (True, False):
        steps = []
        new = Recognizer.open(old.path, original, progress=lambda *step, steps=steps: steps.append(step))
        for photo in (picture(2, 9), picture(None, 9)):
            after, before = new.predict(photo), old.predict(photo)
            assert after.scores == pytest.approx(before.scores, abs=0.002)
            for name, sighting in before.objects.items():
                assert after.objects[name].match == pytest.approx(sighting.match, abs=0.002)
                assert after.objects[name].box == pytest.approx(sighting.box, abs=1)
        assert bool(steps) == is_relearned
        new.save()


@pytest.mark.parametrize("setting", ["bias", "closer_look", "scan", "rivalry"])
def test_a_wrong_setting_fails_the_check_of_the_loop(bundle, setting):
    def change(manifest):
        manifest["finder"]["settings"][setting] += 5

    reseal(bundle, change)
    assert failures(bundle).keys() == {LOOP}


@pytest.mark.parametrize(
    "name",
    ["guess.subject", "guess.subject_view", "seek.heat", "state.views", "state.portraits", "scan.heat", "look.boxes"],
)
def test_each_stage_of_finding_is_compared(bundle, name):
    change_golden(bundle, lambda golden: np.multiply(golden[f"find.{name}"], 1.2, out=golden[f"find.{name}"]))
    assert FINDING in failures(bundle)


@pytest.mark.parametrize("name", ["find.level.after", "find.subjects"])
def test_what_the_host_decides_in_teaching_is_compared(bundle, name):
    def change(golden):
        golden[name][2].flat[0] += 1

    change_golden(bundle, change)
    assert failures(bundle) == {LOOP: name}


def test_levelling_leaves_the_photos_of_the_heads_task_as_they_are(original):
    golden = load_file(original / "golden.safetensors")
    for photo in (*golden["teach.photos"], *golden["ask.photos"]):
        assert np.array_equal(levelled_pixels(photo), photo)
    assert not all(np.array_equal(levelled_pixels(photo), photo) for photo in golden["find.photos"])


def test_a_missing_golden_vector_is_named(bundle):
    change_golden(bundle, lambda golden: golden.pop("find.scan.boxes"))
    with pytest.raises(FsmError, match=r"lacks find\.scan\.boxes"):
        verify_bundle(bundle)


def test_errors_within_the_limit_do_not_send_the_search_another_way(original):
    """They are large enough to move crops by a pixel, and to change which cells are peaks."""
    bundle, rng = Bundle.open(original), np.random.default_rng(0)

    def noisy(graph, tensors):
        outputs = bundle.run(graph, tensors)
        for name in outputs.keys() & {"subject", "heat", "odds", "boxes"}:
            outputs[name] = outputs[name] * rng.normal(1, 0.006, outputs[name].shape).astype(np.float32)
        return outputs

    golden = load_file(original / "golden.safetensors")
    check = check_finding("noisy", noisy, bundle.manifest, golden, teach(noisy, bundle.manifest, golden))
    assert check.passed, check
    assert check.errors["find.guess.subject"] > 3e-3 > check.errors["find.state.views"]


def test_a_bundle_without_a_finder_says_nothing_of_one(tiny_model, tiny_bundle, tmp_path, monkeypatch):
    from fsm_export import bundle

    def copy_graph(graph, folder, *_):
        return shutil.copy(tiny_bundle / f"{graph.name}.onnx", folder / f"{graph.name}.onnx").name

    monkeypatch.setattr(bundle, "write_onnx", copy_graph)
    bundle.export_bundle(tiny_model, "onnx", "float32", tmp_path)
    new, old = (json.loads((folder / "manifest.json").read_bytes()) for folder in (tmp_path, tiny_bundle))
    assert list(new) == list(old)
    assert load_file(tmp_path / "golden.safetensors").keys() == load_file(tiny_bundle / "golden.safetensors").keys()


def test_in_core_ml_only_the_cells_are_described_in_float16(tmp_path):
    coremltools_or_skip()
    checks = exported("vit", "coreml", "float16", tmp_path)
    assert "MIL interpreter, simulated float16, finding" in [check.name for check in checks]
    for graph in (CELLS, LOCATE, VERIFY, *graphs_in(read_manifest(tmp_path).head.program)):
        types = {each.outputs[0].type.tensorType.dataType for each in operations_of(spec_of(tmp_path, graph))}
        assert (FLOAT16 in types) == (graph == CELLS)
