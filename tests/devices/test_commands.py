"""Every recipe, protocol and rival, on a device other than the CPU."""

import functools
import json

import pytest
from safetensors.torch import load_file

from fewshot_mobile.models.namer.config import NamerConfig
from fewshot_mobile.models.namer.model import NamerModel
from fewshot_mobile.models.store import save_model
from fewshot_mobile.training.recipe import named_recipes, read_recipe
from tests.data.copies import write_orbit
from tests.research.models import small_resnet
from tests.research.test_commands import SMALL
from tests.tiny import fsm, grown, write_recipe, write_set
from tests.training.test_finder import BRIEFLY

pytestmark = pytest.mark.slow

OWN_TESTS = ("focus", "finder", "namer")
TASK = ["--ways", 3, "--shots", 1, "--targets", 2, "--episodes", 1]


@pytest.fixture(scope="module")
def trained(on_device, tmp_path_factory):
    """The model of a shipped recipe, after two episodes at a small size."""
    root = tmp_path_factory.mktemp("recipes")
    small_resnet().save(root / "resnet")

    @functools.cache
    def train(name):
        (root / "small.toml").write_text(SMALL.format(name=name))
        backbone = getattr(read_recipe(name).model, "backbone", "")
        smaller = ["--set", "model.size=32"] * bool(backbone) + ["--backbone", root / "resnet"] * ("resnet" in backbone)
        on_device("train", root / "small.toml", "--out", root / name, *smaller)
        return root / name

    return train


@pytest.fixture
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_it_learned(folder):
    state = load_file(folder / "checkpoint.safetensors")
    moments = [value for key, value in state.items() if key.endswith(("exp_avg", "momentum_buffer"))]
    assert all(value.isfinite().all() for value in moments)
    assert any(value.abs().max() > 0 for value in moments)
    assert (folder / "config.json").exists()


def lines(output):
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize("name", [name for name in named_recipes() if read_recipe(name).model.kind not in OWN_TESTS])
def test_a_research_recipe_trains(trained, name):
    assert_it_learned(trained(name))


def test_the_products_model_trains_and_resumes(on_device, tmp_path):
    briefly = ["--episodes", 2, "--set", "training.validation_episodes=2"]
    on_device("train", write_recipe(tmp_path), *briefly, "--out", tmp_path / "model")
    on_device("train", "--resume", "--episodes", 3, "--out", tmp_path / "model")
    assert_it_learned(tmp_path / "model")


def test_a_finder_and_a_judge_train_and_are_evaluated(on_device, tiny_model, tmp_path):
    data = ["--data", write_set(tmp_path / "products", dict.fromkeys("abcdefghij", 3))]
    on_device("train", "finder", "--from", tiny_model, *data, *BRIEFLY.split(), "--out", tmp_path / "finder")
    assert_it_learned(tmp_path / "finder")
    briefly = ["--episodes", 2, "--set", "training.trials=1", "--set", "training.validation_episodes=1"]
    on_device("train", "namer", "--from", tmp_path / "finder", *data, *briefly, "--out", tmp_path / "namer")
    assert_it_learned(tmp_path / "namer")
    assert lines(on_device("evaluate", tmp_path / "namer", "--data", "toys", *TASK, "--json"))[0]["accuracy"] > 34


@pytest.mark.usefixtures("in_a_new_folder")
@pytest.mark.parametrize(
    ("recipe", "options"),
    [
        (None, ["fixed", *TASK]),
        (None, ["meta-dataset", "--episodes", 1]),
        (None, ["continual", *TASK, "--plot", "plot.png"]),
        (None, ["active", *TASK, "--keep-film"]),
        ("versa-mca", ["fixed", *TASK]),
        ("v-cnaps", ["clips", *TASK]),
        ("maml", ["transduction", *TASK]),
        ("cnaps", ["continual", *TASK]),
        ("cnaps", ["active", *TASK]),
        ("versa-views", ["views", "--episodes", 1, "--plot", "plot.png"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else value,
)
def test_a_protocol_reports_as_it_does_on_the_cpu(on_device, trained, tiny_model, recipe, options):
    command = [
        "evaluate",
        trained(recipe) if recipe else tiny_model,
        "--data",
        "toys",
        "--json",
        "--protocol",
        *options,
    ]
    found = lines(on_device(*command))
    expected = lines(fsm(*command, "--device", "cpu")[1])
    assert [line.keys() for line in found] == [line.keys() for line in expected] != []
    if recipe is None and options[0] == "fixed":  # Models of two episodes decide by rounding, and some of them sample.
        assert found == [pytest.approx(line, abs=0.05) for line in expected]


def test_orbit_is_scored(on_device, tiny_model, tmp_path):
    options = ["--data", write_orbit(tmp_path), "--protocol", "orbit", "--episodes", 1, "--json"]
    assert lines(on_device("evaluate", tiny_model, *options))[-1]["frame_accuracy"] == 100


def test_every_rival_is_timed_and_about_as_accurate_as_on_the_cpu(on_device, tiny_model, tmp_path):
    save_model(grown(tiny_model, NamerModel, NamerConfig), tmp_path, "namer", "MIT", {})
    command = ["bench", tmp_path, "--objects", 3, "--photos", 2, "--steps", 2, "--no-onnx", "--json"]
    expected = {row["method"]: row["accuracy"] for row in json.loads(fsm(*command, "--no-timing")[1])["rows"]}
    rows = json.loads(on_device(*command))["rows"]
    assert {row["method"] for row in rows} == expected.keys()
    for row in rows:
        assert row["seconds"] > 0
        assert row["accuracy"] == pytest.approx(expected[row["method"]], abs=7)  # One photo of 15.
