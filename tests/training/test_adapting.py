"""`fsm train --data`, which starts from the shipped default, and ends by comparing the two."""

import itertools
import json
import shutil

import numpy as np
import pytest
import torch

from fewshot_mobile.data.answers import Answers, Pair
from fewshot_mobile.models.namer.config import NamerConfig
from fewshot_mobile.models.namer.model import NamerModel
from fewshot_mobile.models.store import load_model, save_model
from fewshot_mobile.training import rematch
from fewshot_mobile.training.focus import trainer as focus
from fewshot_mobile.training.sources import TrainingData
from tests.tiny import fsm, grown, write_set
from tests.training.test_runs import train, weights

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_curves")]

STILL = ["--set", 'training.step_sizes={ "*" = 0 }']


@pytest.fixture(scope="module")
def namer(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shipped") / "namer"
    model = grown(tiny_model, NamerModel, NamerConfig)
    model.judge.slope.fill_(0.5)
    save_model(model, folder, "namer", "MIT", {})
    return folder


@pytest.fixture(scope="module")
def flowers(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("sets") / "flowers", dict.fromkeys("abcdefghijklmno", 3))


@pytest.fixture
def adapt(namer, flowers, tmp_path, monkeypatch):
    """Trains `mine` for two episodes, with a tiny model as the shipped default."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fewshot_mobile.cli.train.DEFAULT_MODEL", str(namer))
    monkeypatch.setattr(rematch, "TOY_CLASSES", 4)
    monkeypatch.setattr(rematch, "TOY_PHOTOS", 3)
    return lambda *options, data=flowers: train("--data", data, "--episodes", 2, "--out", "mine", *options)


@pytest.fixture
def the_last_is_best(monkeypatch):
    losses = itertools.count(100, -1)
    monkeypatch.setattr(focus, "validate", lambda *_: (next(losses), 0.5))


def training_of(folder):
    return load_model(folder).record.training


@pytest.mark.usefixtures("the_last_is_best")
def test_it_adapts_the_default_on_some_classes_and_compares_on_others(adapt, namer, flowers, monkeypatch):
    drawn = []
    episode = TrainingData.episode
    monkeypatch.setattr(TrainingData, "episode", lambda *given: drawn.append(episode(*given)) or drawn[-1])
    output, _ = adapt()

    before = weights(namer)
    after = load_model("mine").model.trained_state()
    assert after.keys() == before.keys()
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert "film_generator.shared" in changed
    assert not [name for name in changed - {"judge.shifts"} if name.startswith(("finder.", "judge.", "head.rule"))]

    (held_out,) = training_of("mine")["held_out"]
    assert (held_out["set"], len(held_out["validation"]), len(held_out["test"])) == ("flowers", 2, 3)
    trained_on = {photo.path.parent.name for _, each in drawn for photo in each.context}
    assert trained_on
    assert trained_on.isdisjoint(held_out["validation"] + held_out["test"])

    _, heading, *figures, conclusion = output.splitlines()
    assert heading == f"flowers: mine against {namer} (test classes 3, ways 2, episodes 2)"
    assert conclusion == f"On flowers, mine is no better than {namer}, as far as this test can tell."
    again = fsm("evaluate", "mine", "--against", namer, "--data", flowers, "--episodes", 2)[1]
    assert again.splitlines()[1:4] == figures


def test_a_run_that_gains_nothing_says_so_and_saves_its_start(adapt, namer, tmp_path):
    output, _ = adapt(*STILL)
    assert "Saved mine as it was before training: none of 2 episodes improved" in output
    assert f"mine is no better than {namer}, and gives the same answers." in output
    torch.testing.assert_close(weights(tmp_path / "mine"), weights(namer), atol=0, rtol=0)


@pytest.mark.parametrize("kind", ["judge", "head"])
@pytest.mark.parametrize(("boldness", "lowered"), [(2, 2), (-2, 0)])
def test_a_bolder_rule_is_brought_back_to_its_starts(adapt, namer, tiny_model, monkeypatch, kind, boldness, lowered):
    finish = focus.FocusTrainer.finish

    def embolden(trainer):
        finish(trainer)
        if kind == "judge":
            trainer.result.judge.shifts[0] += 2 * boldness
        else:
            trainer.result.head.rule[0] += boldness

    monkeypatch.setattr(focus.FocusTrainer, "finish", embolden)
    monkeypatch.setattr(rematch, "_tasks_to_compare", lambda *_: [])
    start = namer if kind == "judge" else tiny_model
    adapt("--from", start, *STILL)
    assert training_of("mine")["matches_lowered"] == pytest.approx(lowered, abs=0.01)
    name, slope = ("judge.shifts", 0.5) if kind == "judge" else ("head.rule", 1)
    moved = load_model("mine").model.trained_state()[name] - weights(start)[name]
    assert float(slope * moved.sum()) == pytest.approx(boldness - lowered, abs=0.01)


def test_no_more_strangers_are_named_even_where_the_likeliest_are_no_likelier_on_average():
    def answers(*odds):
        match = 1 / (1 + np.exp(-np.float32([*odds, *[-5] * 6])[:, None]))
        return Answers(match, match)

    assert rematch._excess([Pair(None, answers(0.5, 0.3), answers(4, -1))]) == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("options", [["--from", "none"], ["--set", "model.size=64"]])
def test_it_starts_afresh_if_asked_to_or_if_the_model_is_another(adapt, monkeypatch, options):
    def stop(recipe):
        raise LookupError(f"the start is {recipe.start}")

    monkeypatch.setattr("fewshot_mobile.training.runs.open_start", stop)
    with pytest.raises(LookupError, match="the start is None"):
        adapt(*options)


@pytest.mark.usefixtures("the_last_is_best")
def test_with_too_few_classes_to_hold_out_it_claims_nothing(adapt, tiny_model, tmp_path):
    output, _ = adapt("--from", tiny_model, data=write_set(tmp_path / "three", dict.fromkeys("abc", 3)))
    assert "No classes could be held out, so nothing shows that mine is better" in output


@pytest.mark.usefixtures("the_last_is_best")
def test_a_resumed_run_compares_too_and_outlasts_its_start(adapt, tiny_model, tmp_path):
    shutil.copytree(tiny_model, "start")
    adapt("--from", "start", data=write_set(tmp_path / "six", dict.fromkeys("abcdef", 3)))
    output, _ = train("--out", "mine", "--resume", "--episodes", 3)
    assert "six: mine against start (validation classes 2," in output
    assert "they flatter it" in output
    assert json.loads((tmp_path / "mine" / "config.json").read_text())["training"]["held_out"][0]["test"] == []
    (tmp_path / "start" / "weights.safetensors").unlink()
    output, errors = train("--out", "mine", "--resume", "--episodes", 4)
    assert "after 4 of 4 episodes" in output
    assert "cannot be checked against its start" in errors
