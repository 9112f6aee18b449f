import json

import pytest
import torch

from fewshot_mobile.evaluation.episodic import calibration_error
from fewshot_mobile.evaluation.figures import Figure
from tests.tiny import fsm, write_set


@pytest.mark.parametrize(("count", "student"), [(2, 12.706), (4, 3.182), (10, 2.262), (600, 1.964)])
def test_the_interval_is_students(count, student):
    figure = Figure.of([0, 100] * (count // 2))
    assert figure.mean == 50
    assert figure.interval == pytest.approx(student * 50 / (count - 1) ** 0.5, rel=2e-3)


def test_the_calibration_error_weighs_each_bin_by_its_size():
    confidence, right = torch.tensor([0.95, 0.95, 0.95, 0.55]), torch.tensor([True, True, False, True])
    assert calibration_error(confidence, right) == pytest.approx(100 * (3 * (0.95 - 2 / 3) + 0.45) / 4)


@pytest.mark.slow
def test_each_set_gets_its_accuracy_and_interval(tiny_model, tmp_path):
    folder = write_set(tmp_path / "mine", dict.fromkeys("abc", 4))
    status, output, _ = fsm("evaluate", tiny_model, "--data", "toys", "--data", folder, "--episodes", 3, "--json")
    toys, mine = map(json.loads, output.splitlines())
    assert status == 0
    assert (toys["set"], toys["ways"], toys["shots"]) == ("toys", 10, 5)
    assert 40 < toys["accuracy"] < 100
    assert toys["accuracy_interval"] > 0
    assert (mine["set"], mine["ways"], mine["shots"], "false_alarms" in mine) == ("mine", 3, 3, False)


@pytest.mark.slow
def test_each_episodes_values_are_listed_on_request(tiny_model):
    asked = "evaluate", tiny_model, "--data", "toys", "--ways", 3, "--shots", 1, "--json"
    three, two = (json.loads(fsm(*asked, "--episodes", count, "--per-episode")[1]) for count in (3, 2))
    assert sum(three["accuracy_values"]) / 3 == pytest.approx(three["accuracy"], abs=0.01)
    assert three["nll_values"][:2] == two["nll_values"]
    assert "calibration_error_values" not in three
    assert "accuracy_values" not in json.loads(fsm(*asked, "--episodes", 2)[1])


@pytest.mark.parametrize("options", [(), ("--json", "--against", "fast")])
def test_values_are_listed_only_as_one_models_json(options):
    assert (
        "give it with --json, and without --against" in fsm("evaluate", "--data", "toys", "--per-episode", *options)[2]
    )


def test_too_few_classes_or_photos_for_the_options_are_named(tiny_model, tmp_path):
    folder = write_set(tmp_path / "mine", dict.fromkeys("ab", 2))
    assert "mine has 2 classes" in fsm("evaluate", tiny_model, "--data", folder, "--ways", 3)[2]
    assert "class a of mine has 2 photos" in fsm("evaluate", tiny_model, "--data", folder, "--shots", 2)[2]
