"""`fsm evaluate --against`, and bundles as what is evaluated."""

import json
import shutil
import subprocess
import sys

import pytest
from safetensors.numpy import load_file, save_file

from fewshot_mobile.data.held_out import usual_fifth
from fewshot_mobile.data.imageset import ImageClass, ImageSet
from fewshot_mobile.evaluation.comparison import Difference, verdict_of
from fewshot_mobile.evaluation.history import History, chosen_classes
from tests.tiny import fsm, write_set

SMALL = ["--episodes", "6", "--shots", "2", "--targets", "2"]
FLOWERS = ImageSet("flowers", tuple(ImageClass(name, ()) for name in "abcdefghij"))


@pytest.fixture(scope="module")
def things(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("sets") / "things", dict.fromkeys("abcdef", 4))


@pytest.fixture(scope="module")
def bold(tiny_model, tmp_path_factory):
    """The tiny model, but it names everything."""
    folder = shutil.copytree(tiny_model, tmp_path_factory.mktemp("models") / "bold")
    weights = load_file(folder / "weights.safetensors")
    weights["head.rule"][0] += 100
    save_file(weights, folder / "weights.safetensors")
    return folder


def line_of(*arguments):
    status, output, errors = fsm("evaluate", *arguments, *SMALL, "--json")
    assert status == 0, errors
    return json.loads(output)


def trained_on_flowers(start=None, **held_out):
    training = {"data": [{"set": "flowers"}], "held_out": [{"set": "flowers", **held_out}], "start": start}
    return History("mine", None, training)


def chosen(histories, split=None):
    (images,) = chosen_classes(histories, [FLOWERS], split)
    return "".join(each.name for each in images.classes)


@pytest.mark.parametrize(
    ("name", "changes", "verdict"),
    [
        ("accuracy", [2, 3, 4, 3], "better"),
        ("accuracy", [-2, -3, -4, -3], "worse"),
        ("false_alarms", [2, 3, 4, 3], "worse"),
        ("accuracy", [9, -3, 8, -2], "no better"),
        ("accuracy", [0, 0, 0, 0], "no better"),
        ("accuracy", [2, 2], "no better"),
    ],
)
def test_only_a_change_whose_interval_leaves_out_zero_is_clear(name, changes, verdict):
    assert verdict_of({name: Difference.of(name, 0, 0, changes)}) == verdict


def test_a_gain_that_is_paid_for_is_mixed():
    assert verdict_of({name: Difference.of(name, 0, 0, [5, 6, 5, 6]) for name in ("named", "false_alarms")}) == "mixed"


def test_models_are_compared_on_the_classes_that_all_their_runs_held_out():
    mine = trained_on_flowers(validation=["a", "b"], test=["c", "d", "e"])
    other = History("other", None, {})
    assert chosen([mine, other]) == chosen([other, mine]) == chosen([mine], "test") == "cde"
    assert chosen([mine, other], "validation") == "ab"
    assert chosen([mine, other], "all") == chosen([other, other]) == chosen([mine]) == "abcdefghij"
    assert chosen([trained_on_flowers(validation=["a", "b"]), other]) == "ab"
    assert chosen([trained_on_flowers(mine.training, validation=["d", "e", "f"]), other]) == "de"


def test_a_bundle_is_compared_on_the_classes_that_training_would_hold_out():
    assert chosen([History("bundle", None, None), History("other", None, {})]) == "".join(usual_fifth(FLOWERS))
    assert len(usual_fifth(FLOWERS)) == 2


@pytest.mark.slow
def test_the_differences_are_those_of_each_model_alone(bold, tiny_model, things):
    line = line_of(bold, "--against", tiny_model, "--data", things)
    assert line["ways"] == 5  # One class is left for strangers.
    ours, theirs = (line_of(model, "--data", things, "--ways", 5) for model in (bold, tiny_model))
    for name in ("accuracy", "named", "false_alarms"):
        assert (line[name], line[f"{name}_against"]) == (ours[name], theirs[name])
        assert line[f"{name}_difference"] == pytest.approx(ours[name] - theirs[name], abs=0.02)
    assert line["accuracy_difference_interval"] == 0 < ours["accuracy_interval"]
    words = fsm("evaluate", bold, "--against", tiny_model, "--data", things, *SMALL)[1].splitlines()
    assert words[1].endswith("no clear difference")
    assert words[3].startswith("  false alarms    100.0% against")
    assert words[3].endswith("worse")


@pytest.mark.slow
def test_bundles_are_scored_and_compared_without_torch(tiny_bundle, tiny_model, things):
    absent = "torch=None, scipy=None, sklearn=None, skimage=None, matplotlib=None"
    program = f"import sys; sys.modules.update({absent}); from fewshot_mobile.cli.main import main; main()"
    options = ["--data", things, "--split", "all", "--ways", "4"]
    command = [sys.executable, "-c", program, "evaluate", tiny_bundle, *options, *SMALL, "--json"]
    alone = json.loads(subprocess.check_output(command))
    paired = json.loads(subprocess.check_output([*command, "--against", tiny_bundle]))
    assert (paired["accuracy"], paired["named_difference"], paired["verdict"]) == (alone["accuracy"], 0, "no better")
    assert alone["nll"] == pytest.approx(line_of(tiny_model, *options)["nll"], abs=0.01)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--against", "nowhere"], "there is no model nowhere"),
        (["--against", "fast", "--protocol", "active"], "the active protocol has no use for --against"),
        (["--against", "fast", "--plot", "both.png"], "--plot draws one model's results"),
        (["--protocol", "continual"], "a bundle takes fixed or meta-dataset"),
        (["--head-alone"], "runs as a bundle"),
    ],
)
def test_a_mistake_gets_one_message(tiny_bundle, things, options, cause):
    status, output, errors = fsm("evaluate", tiny_bundle, "--data", things, *options)
    assert (status, output, len(errors.splitlines())) == (1, "", 1)
    assert cause in errors
