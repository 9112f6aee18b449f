"""Training a finder, and giving one to a model that was trained to name."""

import json
import shutil

import msgspec
import pytest
import torch
from safetensors.torch import load_file

from fewshot_mobile.models.namer.config import NamerConfig
from fewshot_mobile.models.namer.model import NamerModel
from fewshot_mobile.models.store import load_model, save_model
from fewshot_mobile.training.finder.trainer import FinderTrainer
from fewshot_mobile.training.focus import trainer as focus
from tests.conftest import ROOT
from tests.guides import run_page, samples
from tests.tiny import fsm, write_set
from tests.training.test_recipes import refusal
from tests.training.test_runs import records, train, weights

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_curves")]

GUIDE = ROOT / "docs" / "guides" / "train-a-finder.md"
RECIPE = """
licence = "MIT"
credits = ["Toys."]
train = [{ set = "toys", classes = 16, photos = 2 }, { set = "toys", classes = 16, photos = 2, shape = "printed" }]

[model]
kind = "finder"
cell_size = 16

[scenes]
worlds = 2

[training]
episodes = 12
learning_rate = 0.01
validations = 2
validation_episodes = 1
"""
BRIEFLY = "--episodes 1 --set scenes.worlds=1 --set training.validation_episodes=1"


def part(folder, *, of_finder):
    return {name: value for name, value in weights(folder).items() if name.startswith("finder.") == of_finder}


def assert_identical(found, expected):
    assert found
    torch.testing.assert_close(found, expected, atol=0, rtol=0)


def record(folder):
    return json.loads((folder / "config.json").read_text())


@pytest.fixture(scope="module")
def options(tiny_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "finder.toml"
    path.write_text(RECIPE)
    return [path, "--from", tiny_model]


@pytest.fixture(scope="module")
def finder(options, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "finder"
    train(*options, "--out", folder)
    return folder


@pytest.fixture(scope="module")
def namer(finder, tmp_path_factory):
    """The finder, with a judge that has not been trained."""
    start = load_model(finder).model
    model = NamerModel(NamerConfig(**msgspec.structs.asdict(start.config)), start.pretrained)
    model.load_trained_state(model.trained_state() | start.trained_state())
    folder = tmp_path_factory.mktemp("trained") / "namer"
    save_model(model, folder, "namer", "MIT", {})
    return folder


def test_training_lowers_the_loss_and_leaves_naming_alone(finder, tiny_model):
    losses = [each["loss"] for each in records(finder, "train")]
    validations = [each["loss"] for each in records(finder, "validation")]
    assert sum(losses[-3:]) < 0.8 * sum(losses[:3])
    assert validations[-1] < validations[0]
    assert_identical(part(finder, of_finder=False), weights(tiny_model))
    assert load_model(finder).model.config.kind == "finder"


def test_the_model_does_not_say_where_its_start_lay(finder):
    assert str(ROOT) not in (finder / "config.json").read_text()
    assert record(finder)["model"]["backbone"] == "tiny-resnet"
    assert record(finder)["training"]["recipe"]["start"] == "model"


def test_credits_travel_from_a_start_model_to_a_bundle(options, finder, tmp_path):
    more = ["--set", 'credits=["Ann\'s mugs, CC BY.", "Toys."]']
    train(options[0], "--from", finder, "--episodes", 1, *more, "--out", tmp_path / "next")
    assert record(tmp_path / "next")["training"]["start"] == record(finder)["training"]
    assert fsm("export", tmp_path / "next", "--target", "onnx", "--out", tmp_path / "bundle")[0] == 0
    lines = (tmp_path / "bundle" / "CREDITS.txt").read_text(encoding="utf-8").split("\n\n")
    assert lines == ["The model next was trained on these works.", "Toys.", "Ann's mugs, CC BY.\n"]


def test_a_stopped_run_resumes_to_the_same_model(options, finder, tmp_path, monkeypatch):
    step = FinderTrainer.step

    def interrupted(self, number, progress):
        if number == 8:
            raise KeyboardInterrupt
        return step(self, number, progress)

    out = tmp_path / "finder"
    with monkeypatch.context() as patch:
        patch.setattr(FinderTrainer, "step", interrupted)
        assert "--resume" in fsm("train", *options, "--device", "cpu", "--out", out)[2]
    assert "Resuming after" in train(*options, "--out", out, "--resume")[1]
    assert_identical(weights(out), weights(finder))
    assert record(out) == record(finder)


@pytest.mark.parametrize(("cell_size", "is_kept"), [(16, True), (12, False)])
def test_a_finder_goes_on_from_its_starts_unless_it_has_other_sizes(options, finder, tmp_path, cell_size, is_kept):
    still = ["--set", 'training.step_sizes={ "*" = 0 }', "--set", f"model.cell_size={cell_size}"]
    train(options[0], "--from", finder, "--episodes", 1, *still, "--out", tmp_path)
    name = "finder.describer.projection.weight"
    assert torch.equal(weights(tmp_path)[name], weights(finder)[name]) == is_kept
    assert_identical(part(tmp_path, of_finder=False), part(finder, of_finder=False))


def test_a_finder_of_four_turns_trains_and_its_bundle_says_so(options, finder, tmp_path):
    train(options[0], "--from", finder, "--episodes", 1, "--set", "model.turns=4", "--out", tmp_path / "model")
    assert fsm("export", tmp_path / "model", "--target", "onnx", "--out", tmp_path / "bundle")[0] == 0
    path = tmp_path / "bundle" / "manifest.json"
    manifest = json.loads(path.read_text())
    assert manifest["finder"]["settings"]["turns"] == 4
    manifest["finder"]["settings"]["turns"] = 2
    path.write_text(json.dumps(manifest))
    assert "'turns' must be 1 or 4" in fsm("verify", tmp_path / "bundle")[2]


def test_a_model_that_names_keeps_the_finder_of_its_start_even_when_resumed(recipe, finder, tmp_path, monkeypatch):
    monkeypatch.chdir(finder.parent)
    # The recipe's own backbone is made on this machine, so its last bits may differ from the stored one's.
    train(recipe, "--from", "finder", "--backbone", finder / "backbone", "--episodes", 1, "--out", tmp_path)
    monkeypatch.chdir(tmp_path)
    assert "with the finder of finder" in train("--out", tmp_path, "--resume", "--episodes", 2)[1]
    assert_identical(part(tmp_path, of_finder=True), part(finder, of_finder=True))
    assert load_model(tmp_path).record.training["finder"] == {"from": "finder", "licence": "MIT", "credits": ["Toys."]}
    best = load_file(tmp_path / "checkpoint.safetensors")
    assert torch.equal(weights(tmp_path)["readout.dials"], best["best/readout.dials"])


def test_a_finder_that_starts_from_a_namer_drops_the_judge(options, namer, finder, tmp_path):
    train(options[0], "--from", namer, "--episodes", 1, "--set", 'training.step_sizes={ "*" = 0 }', "--out", tmp_path)
    assert load_model(tmp_path).model.config.kind == "finder"
    assert weights(tmp_path).keys() == weights(finder).keys()
    name = "finder.describer.projection.weight"
    assert torch.equal(weights(tmp_path)[name], weights(namer)[name])


def test_a_new_head_borrows_a_namers_finder_and_not_its_judge(recipe, namer, finder, tmp_path, monkeypatch):
    monkeypatch.setattr(focus, "shipped_models", lambda: {"fast": namer})
    _, errors = train(recipe, "--backbone", namer / "backbone", "--episodes", 1, "--out", tmp_path)
    assert "with the finder of namer" in errors
    assert load_model(tmp_path).model.config.kind == "finder"
    assert weights(tmp_path).keys() == weights(finder).keys()
    assert_identical(part(tmp_path, of_finder=True), part(finder, of_finder=True))


@pytest.mark.parametrize(
    ("change", "can_find"),
    [
        ([], True),
        (["--set", "model.trunk_blocks=2"], True),  # What the lender's, which is unset, comes to.
        (["--set", "model.trunk_blocks=1"], False),
        (["--set", "model.size=64"], False),
        (["--backbone", "other"], False),
    ],
)
def test_a_shipped_finder_is_taken_only_on_the_very_same_trunk(recipe, finder, tmp_path, monkeypatch, change, can_find):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(focus, "shipped_models", lambda: {"gone": tmp_path / "gone", "fast": finder})
    monkeypatch.setattr(focus, "calibrate", lambda *_: None)
    other = load_model(finder).model.pretrained
    other.weights["bn1.bias"] += 1
    other.save(tmp_path / "other")
    same_backbone = ["--set", f"model.backbone='{finder / 'backbone'}'"] * ("--backbone" not in change)
    few = ["--set", 'train=[{ set = "toys", classes = 6, photos = 4 }]']
    _, errors = train(recipe, *few, *same_backbone, *change, "--episodes", 1, "--out", "mine")
    assert load_model("mine").model.config.kind == ("finder" if can_find else "focus")
    assert ("Train one with: fsm train finder --from mine --data DIR" in errors) != can_find


@pytest.mark.parametrize("classes", ["a", "abc"])
def test_a_finder_trains_on_a_few_folders_of_plain_photos(tiny_model, tmp_path, classes):
    things = write_set(tmp_path / "things", dict.fromkeys(classes, 1))
    _, errors = train("finder", "--from", tiny_model, "--data", things, *BRIEFLY.split(), "--out", tmp_path / "model")
    assert f"the largest set has {len(classes)} to train on" in errors
    assert records(tmp_path / "model", "train")[0]["boxes"] > 0
    assert all(value.isfinite().all() for value in weights(tmp_path / "model").values())


def test_a_scene_set_is_not_taken_for_two_things(tiny_model, tmp_path):
    desk = write_set(tmp_path / "desk", {"teach/keys": 1, "scenes": 1})
    (desk / "boxes.csv").write_text("file,object,x,y,w,h\n0.jpg,keys,0,0,9,9\n")
    message = refusal("finder", "--from", tiny_model, "--data", desk, "--out", tmp_path / "model")
    assert "is a scene set, but a finder composes its own scenes" in message
    assert not (tmp_path / "model").exists()


def test_the_guide_runs(tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny_model, "model")
    for name in ("products", "renders", "walls"):
        write_set(tmp_path / name, dict.fromkeys("abc", 2))
    (tmp_path / "mine.toml").write_text(samples(GUIDE, "toml")[0].code)
    printed = run_page(GUIDE, tmp_path, {"--minutes 20": BRIEFLY}, program=fsm)
    assert printed.count("Saved") == 2
