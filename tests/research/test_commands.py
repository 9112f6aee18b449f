import json
from itertools import product

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from fewshot_mobile.data.toys import ToyPhoto
from fewshot_mobile.models.store import load_model
from fewshot_mobile.training.checkpoint import read_position
from fewshot_mobile.training.recipe import named_recipes, read_recipe
from fewshot_mobile.training.research.classifier import ResearchTrainer
from tests.conftest import ROOT
from tests.guides import run_page
from tests.research.models import LABELS, answer, small_resnet, task
from tests.research.test_bundles import KINDS
from tests.tiny import fsm, write_set

pytestmark = pytest.mark.slow

RESEARCH = [name for name in named_recipes() if read_recipe(name).model.kind not in ("focus", "finder", "namer")]
SMALL = """
base = "{name}"
train = [{{ set = "toys", classes = 6, photos = 4 }}]
validation = [{{ set = "toys", classes = 4, photos = 4 }}]

[episode]
sampler = "ranges"
ways = [3, 3]
shots = [1, 1]
targets = 2

[training]
episodes = 2
episodes_per_step = 1
validations = 1
validation_episodes = 1
batch_photos = 4
"""


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    """Runs a shipped recipe at a small size."""
    root = tmp_path_factory.mktemp("recipes")
    small_resnet().save(root / "resnet")

    def run(name, out, *options):
        (root / "small.toml").write_text(SMALL.format(name=name))
        backbone = getattr(read_recipe(name).model, "backbone", None)
        smaller = ["--set", "model.size=32"] * bool(backbone) + ["--backbone", root / "resnet"] * (
            "resnet" in str(backbone)
        )
        status, _, errors = fsm("train", root / "small.toml", "--device", "cpu", "--out", out, *smaller, *options)
        assert status == 0, errors
        return out

    return run


def lines(*arguments):
    status, output, errors = fsm(*arguments, "--json")
    assert status == 0, errors
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize("name", RESEARCH)
def test_every_recipe_trains_and_its_weights_move(name, train, tmp_path, monkeypatch):
    monkeypatch.setattr("fewshot_mobile.training.metrics.MetricsLog.draw", lambda self: None)
    state = load_file(train(name, tmp_path) / "checkpoint.safetensors")
    moments = [value for key, value in state.items() if key.endswith(("exp_avg", "momentum_buffer"))]
    assert all(value.isfinite().all() for value in moments)
    assert any(value.abs().max() > 0 for value in moments)


def test_a_run_with_dropout_and_sampling_resumes_to_the_same_model(train, tmp_path, monkeypatch):
    whole, step = train("versa-mca", tmp_path / "whole", "--episodes", 4), ResearchTrainer.step

    def interrupted(self, number, progress):
        if number == 3:
            raise KeyboardInterrupt
        return step(self, number, progress)

    with monkeypatch.context() as patch, pytest.raises(AssertionError, match="--resume"):
        patch.setattr(ResearchTrainer, "step", interrupted)
        patch.setattr("fewshot_mobile.training.loop.CHECKPOINT_SECONDS", 0)
        patch.setattr("fewshot_mobile.training.loop.CHECKPOINT_SHARE", float("inf"))
        train("versa-mca", tmp_path / "parts", "--episodes", 4)
    assert "Resuming after 3" in fsm("train", "--out", tmp_path / "parts", "--resume", "--device", "cpu")[2]
    first, second = (load_file(each / "checkpoint.safetensors") for each in (whole, tmp_path / "parts"))
    torch.testing.assert_close(first, second, atol=0, rtol=0)


def test_minutes_cut_a_long_validation_down(train, tmp_path):
    train("versa", tmp_path, "--minutes", 1e-6, "--set", "training.validation_episodes=100000")
    assert read_position(tmp_path).validation_episodes == 1


def test_a_pretrained_backbone_goes_into_cnaps_and_only_joint_training_changes_it(train, tmp_path):
    first = train("cnaps-pretrain", tmp_path / "first")
    for joint in ("false", "true"):
        model = train("cnaps", tmp_path / joint, "--backbone", first, "--set", f"model.train_backbone={joint}")
        state = load_file(model / "checkpoint.safetensors")
        stem = state.get("model/network.blocks.0.layers.0.conv.weight")
        assert (stem is not None) == (joint == "true")
    assert 0 < (stem - load_file(first / "model.safetensors")["conv1.weight"]).abs().max() < 0.01


@pytest.mark.parametrize("name", ["cnaps-pretrain", "protonet", "versa-views"])
@pytest.mark.parametrize("setting", [("augment=false", "augment=true"), ("precision=float32", "precision=bfloat16")])
def test_each_kind_of_trainer_follows_the_setting(train, tmp_path, name, setting):
    folders = [train(name, tmp_path / each, "--set", f"training.{each}") for each in setting]
    first, second = (load_file(folder / "checkpoint.safetensors") for folder in folders)
    assert not all(torch.equal(first[key], second[key]) for key in first if key.startswith("model/"))


def test_only_transductive_batch_norm_changes_in_the_transduction_test(train, tmp_path):
    options = "--data", "toys", "--protocol", "transduction", "--ways", 3, "--shots", 1, "--targets", 2, "--episodes", 1
    for norm in ("tbn", "tasknorm-i"):
        model = train("maml", tmp_path / norm, "--set", f"model.norm={norm}", "--set", "model.inner_rate=0.01")
        losses = [line["nll"] for line in lines("evaluate", model, *options)]
        assert len(losses) == 3
        assert (max(losses) - min(losses) > 1e-3) == (norm == "tbn")
    assert "has 5 outputs" in fsm("evaluate", model, "--data", "toys", "--ways", 6, "--shots", 1, "--episodes", 1)[2]


def test_active_learning_lists_each_tasks_curve_only_when_asked(train, tmp_path):
    options = "--data", "toys", "--protocol", "active", "--ways", 2, "--shots", 5, "--targets", 5, "--episodes", 2
    model = train("protonet", tmp_path)
    for line in lines("evaluate", model, *options, "--per-episode"):
        assert [len(curve) for curve in line["curves"]] == [5, 5]  # A toy has 12 views, so the pool has 4.
        assert [curve[-1] for curve in line["curves"]] == pytest.approx(line["last_values"], abs=0.01)
    assert "curves" not in lines("evaluate", model, *options)[0]


def test_the_views_protocol_counts_the_objects_that_its_tasks_go_through(train, tmp_path):
    for thing, azimuth in product(range(3), (0, 120, 240)):
        (tmp_path / "set" / str(thing)).mkdir(parents=True, exist_ok=True)
        ToyPhoto(thing, 0).open().save(tmp_path / "set" / str(thing) / f"toy__{azimuth}.png")
    model = train("versa-views", tmp_path / "model")
    options = "--data", tmp_path / "set", "--split", "all", "--protocol", "views", "--shots", 1
    for tasks, objects in ((2, 2), (5, 3)):
        (line,) = lines("evaluate", model, *options, "--episodes", tasks)
        assert (line["tasks"], line["objects"]) == (tasks, objects)
        assert (line["nearest_view_mse"], line["nearest_view_ssim"]) == (0, 1)  # An object's views are all alike.


def test_a_stored_model_gives_the_answers_that_it_gave_when_it_was_saved():
    folder = KINDS.parent / "composed-model"
    with torch.no_grad():
        logits = answer(load_model(folder).model, task()[0], LABELS, task()[1])
    torch.testing.assert_close(
        logits, torch.tensor(json.loads((folder / "logits.json").read_text())), atol=2e-3, rtol=2e-3
    )


def test_suggestions_put_the_most_doubtful_first_and_skip_copies(tiny_bundle, tmp_path):
    profile, pool = ("--profile", tmp_path / "things.fsm"), write_set(tmp_path / "pool", {"a": 6, "b": 6})
    fsm("teach", write_set(tmp_path / "things", {"a": 2, "b": 2}), "--model", tiny_bundle, *profile)
    (pool / "a" / "copy.jpg").write_bytes((pool / "a" / "5.jpg").read_bytes())
    listed = lines("suggest", pool, "--count", 20, *profile)
    assert len(listed) == 12
    assert [line["doubt"] for line in listed] == sorted((line["doubt"] for line in listed), reverse=True)
    assert not listed[0]["file"].endswith(("0.jpg", "1.jpg"))  # Those were taught.
    (pool / "broken.jpg").write_bytes(b"no photo")
    status, output, errors = fsm("suggest", pool, "--count", 1, *profile)
    assert (status, output.count("\n"), "broken.jpg" in errors) == (1, 1, True)


def test_the_research_guide_runs(tmp_path, monkeypatch):
    """Its commands run in this process, since each would otherwise spend most of its time importing."""
    small_resnet().save(tmp_path / "resnet")
    write_set(tmp_path / "my-set", dict.fromkeys("abcdefghij", 4))
    ToyPhoto(0, 0).open().save(tmp_path / "photo.jpg")
    monkeypatch.chdir(tmp_path)
    few = "--episodes 1 --ways 2 --shots 1 --set episode.targets=1 --set training.validation_episodes=1"
    few += " --set training.validations=1"
    cheap = {
        "--minutes 20": f"{few} --backbone resnet --set model.size=32 --set episode.sampler=ranges",
        "--minutes 10": few,
        "--episodes 100": "--episodes 1",
        "--shots 5 --targets 5": "--shots 1 --targets 1",
    }
    printed = run_page(ROOT / "docs" / "guides" / "research.md", tmp_path, cheap, program=fsm)
    assert all(words in printed for words in ("set encoder", "running averages", "gain over random", "ssim", "nll"))
    assert Image.open("strip.png").size == (12 * 128, 128)
    assert all(Image.open(name).width > 500 for name in ("inside.png", "sweep.png", "active.png"))
