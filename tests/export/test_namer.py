"""Bundles with a judge: one in ONNX, which is damaged in many ways, and the judge's graph in Core ML."""

import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from safetensors.numpy import load_file

from fewshot_mobile import FsmError, Recognizer
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.finding import cutting
from fewshot_mobile.runtime.finding.graphs import CELLS, VERIFY
from fewshot_mobile.runtime.learning import refining
from fewshot_mobile.runtime.naming import namer
from fewshot_mobile.runtime.naming.graphs import EVIDENCE, JUDGE
from fewshot_mobile.runtime.photos.levelling import levelled_pixels
from fsm_export.checks import finding_task
from fsm_export.checks.answers import check_golden_answers
from fsm_export.checks.naming import check_judge, check_naming, check_naming_loop
from fsm_export.checks.trial import check_names, judged_answers, pack
from fsm_export.checks.verify import verify_bundle
from tests.export.commands import reseal
from tests.export.optional import coremltools_or_skip
from tests.export.test_coreml import operations_of, spec_of
from tests.export.test_finder import FLOAT16, change_golden, failures
from tests.export.test_onnx import change_graph, nudge_a_weight
from tests.runtime.bundles import edit_manifest, scale_output
from tests.runtime.pictures import picture, pictures

pytestmark = pytest.mark.slow

ALONE = f"ONNX Runtime, {JUDGE}"
NAMING = "ONNX Runtime, naming"
LOOP = "The loop of naming"


@pytest.fixture(scope="module")
def stored():
    from tests.export.families import untrained_namer

    return untrained_namer("resnet")


@pytest.fixture(scope="module")
def original(stored, tmp_path_factory):
    from fsm_export.bundle import export_bundle

    folder = tmp_path_factory.mktemp("namer")
    export_bundle(stored, "onnx", "float16", folder, fine_tuning=True)
    return folder


@pytest.fixture
def bundle(original, tmp_path):
    """A copy to damage."""
    return shutil.copytree(original, tmp_path / "bundle")


@pytest.fixture
def opened(original):
    return Bundle.open(original)


@pytest.fixture
def golden(original):
    return load_file(original / "golden.safetensors")


def test_verify_checks_naming_without_torch(bundle):
    reseal(bundle)
    script = (
        "import sys; sys.modules.update(torch=None, onnx=None, coremltools=None); "
        "from fewshot_mobile.cli.main import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "verify", bundle], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert {ALONE, NAMING, LOOP} <= {line.partition(":")[0] for line in done.stdout.splitlines()}


def test_the_judge_is_held_to_float32_in_a_float16_bundle(opened, golden):
    assert check_judge("", opened.run, opened.manifest, golden).tolerance == 1e-4


def test_the_golden_photos_have_a_dim_one_and_a_vetoed_one(golden):
    dim = golden["name.photos"][0]
    assert levelled_pixels(dim).mean() > 1.5 * dim.mean()
    assert golden["name.answer.kept"][2].max() < 0.5


def test_a_corrupted_judge_fails_its_own_check(bundle):
    change_graph(bundle, f"{JUDGE}.onnx", partial(nudge_a_weight, part="known"))
    assert failures(bundle).keys() - {NAMING} == {ALONE}


def test_a_corrupted_classifier_fails_the_whole_way_but_not_the_judge(bundle):
    scale_output(bundle, "balance", 1.05)
    assert failures(bundle).keys() & {ALONE, NAMING, LOOP} == {NAMING}


@pytest.mark.parametrize(("graph", "output"), [("classifier", "local"), (CELLS, "portrait"), (VERIFY, "odds")])
def test_the_whole_way_takes_each_witness_at_its_own_word(opened, golden, graph, output):
    def mistaken(name, tensors):
        outputs = opened.run(name, tensors)
        return outputs | {output: outputs[output] + 0.3} if name == graph else outputs

    assert check_naming("", opened.run, opened.manifest, golden, taught=golden).passed
    assert not check_naming("", mistaken, opened.manifest, golden, taught=golden).passed


@pytest.mark.parametrize(
    "change",
    [lambda head: head["settings"].update(veto=1.2), lambda head: head["program"]["fit"].pop(1)],
    ids=["a wrong veto", "a round too few"],
)
def test_a_wrong_head_fails_the_check_of_the_loop(bundle, change):
    reseal(bundle, lambda manifest: change(manifest["head"]))
    assert LOOP in failures(bundle)


@pytest.mark.parametrize(
    "name",
    [
        *("gallery.weights", "gallery.spread", "gallery.neighbour"),
        *("places.counts", "places.boxes", "places.shortlists", "places.evidence"),
        *("answer.scores", "answer.match", "answer.boxes", "answer.kept"),
    ],
)
def test_all_that_the_host_decides_is_compared(opened, golden, name):
    assert check_naming_loop(opened.run, opened.manifest, golden).passed
    golden[f"name.{name}"].flat[0] += 1
    check = check_naming_loop(opened.run, opened.manifest, golden)
    assert (check.passed, check.worst) == (False, f"name.{name}")


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (namer, "MARGIN", 1.3),
        (namer, "levelled", lambda image: image),
        (namer, "CLOSER_BOX_SHARE", 0.2),
        (cutting, "four_turns", lambda crop: cutting.mosaic([np.rot90(crop, -turns) for turns in range(4)])),
    ],
)
def test_a_host_that_strays_fails_the_check_of_the_loop(opened, golden, monkeypatch, module, name, value):
    monkeypatch.setattr(module, name, value)
    assert not check_naming_loop(opened.run, opened.manifest, golden).passed


@pytest.mark.parametrize("column", EVIDENCE)
def test_each_column_of_the_evidence_is_compared_alone(opened, golden, column):
    golden["name.places.evidence"][..., EVIDENCE.index(column)] *= 1.1
    golden["name.places.evidence"][..., EVIDENCE.index(column)] += 0.5
    check = check_naming("", opened.run, opened.manifest, golden, taught=golden)
    assert (check.passed, check.worst) == (False, f"the evidence's {column}")


def test_errors_within_the_limit_do_not_send_naming_another_way(opened, golden):
    rng = np.random.default_rng(0)

    def noisy(graph, tensors):
        outputs = opened.run(graph, tensors)
        for name in outputs.keys() & {"subject", "heat", "boxes"}:
            outputs[name] = outputs[name] * rng.normal(1, 0.006, outputs[name].shape).astype(np.float32)
        return outputs

    check = check_naming("noisy", noisy, opened.manifest, golden, finding_task.teach(noisy, opened.manifest, golden))
    assert check.passed, check
    assert check.errors["name.scan.boxes"] > 3e-3


def test_a_missing_golden_vector_is_named(bundle):
    change_golden(bundle, lambda golden: golden.pop("name.places.evidence"))
    with pytest.raises(FsmError, match=r"lacks name\.places\.evidence"):
        verify_bundle(bundle)


def test_the_trial_of_an_8_bit_bundle_asks_the_judge(opened):
    def contrary(graph, tensors):
        outputs = opened.run(graph, tensors)
        return {name: -value for name, value in outputs.items()} if graph == JUDGE else outputs

    photos = [picture(thing, view).resize((64, 64)) for view in range(3) for thing in range(2)]
    trial = {"trial.photos": pack(photos), "trial.labels": np.int32([0, 1])}
    trial["trial.judged"] = judged_answers(opened.run, opened.manifest, trial)
    assert check_names("", opened.run, opened.manifest, trial).passed
    assert check_names("", contrary, opened.manifest, trial).same == 0


def spec_in(manifest, side, place):
    return manifest["graphs"][JUDGE][side][place]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda manifest: manifest.pop("finder"), "its judge needs a finder"),
        (lambda manifest: manifest["graphs"].pop(VERIFY), VERIFY),
        (lambda manifest: manifest["graphs"][JUDGE]["outputs"].pop(), "not those of a judge"),
        (lambda manifest: spec_in(manifest, "outputs", 0).update(shape=[3]), "not those of a judge"),
        (lambda manifest: spec_in(manifest, "inputs", 0).update(shape=[10, len(EVIDENCE) + 1]), "judge.onnx"),
        (lambda manifest: spec_in(manifest, "inputs", 0).update(name="gossip"), "judge.onnx"),
        (lambda manifest: manifest["graphs"][JUDGE].update(path="trunk.onnx"), "trunk.onnx"),
        (lambda manifest: manifest["graphs"][CELLS]["outputs"].pop(), "do not fit each other"),
    ],
)
def test_a_damaged_manifest_gets_one_message(bundle, tmp_path, damage, message):
    with pytest.raises(FsmError, match=message):
        recognizer = Recognizer.open(tmp_path / "new.fsm", edit_manifest(bundle, damage))
        recognizer.teach("keys", pictures(0, 1))
        recognizer.predict(picture(0, 9))


def test_a_refined_profile_names_under_its_new_film_and_keeps_it(original, tmp_path, monkeypatch):
    monkeypatch.setattr(refining, "JUDGED_STEPS", (2,))
    monkeypatch.setattr(refining, "LEAST_GAIN", 0)
    monkeypatch.setattr(refining._Marks, "beats", lambda *_: True)
    answers = {}
    for refine in (False, True):
        recognizer = Recognizer.open(tmp_path / f"{refine}.fsm", original, refine=refine)
        for thing, name in enumerate(("keys", "mug")):
            recognizer.teach(name, pictures(thing, 5))
        recognizer.save()
        answers[refine] = recognizer.predict(picture(0, 9))
    assert answers[True] != answers[False]
    monkeypatch.delattr(refining, "refine")
    assert Recognizer.open(tmp_path / "True.fsm", original).predict(picture(0, 9)) == answers[True]


def test_in_core_ml_the_judge_agrees_with_pytorch(stored, opened, golden, tmp_path):
    coremltools_or_skip()
    import torch

    from fsm_export.coreml.mil_interpreter import Program
    from fsm_export.coreml.writer import write_coreml
    from fsm_export.parts.graphs import graphs_of

    graph = next(
        each for each in graphs_of(stored.model, torch.from_numpy(golden["first.photo"])) if each.name == JUDGE
    )
    assert graph.needs_float32
    program = Program.load(tmp_path / write_coreml(graph, tmp_path, "float32", opened.manifest.model))
    check = check_judge("", lambda _, tensors: program.run(tensors, half=True), opened.manifest, golden)
    assert check.passed, check
    assert FLOAT16 not in {each.outputs[0].type.tensorType.dataType for each in operations_of(spec_of(tmp_path, JUDGE))}


@pytest.mark.parametrize(
    ("graph", "output", "answers"),
    [(VERIFY, "odds", "the finder's matches"), (JUDGE, "certainty", "the judge's matches")],
)
def test_the_answers_that_judge_a_compute_unit_include_the_finders_and_the_judges(original, graph, output, answers):
    opened = Bundle.open(original)
    golden = load_file(original / "golden.safetensors")

    def sure_of_the_first(name, tensors):
        outputs = opened.run(name, tensors)
        if name == graph:
            outputs[output][..., 0] += 100
        return outputs

    assert check_golden_answers("", opened.run, opened.manifest, golden).passed
    check = check_golden_answers("", sure_of_the_first, opened.manifest, golden)
    assert check.errors[answers] > check.tolerance
