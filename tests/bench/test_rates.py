import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from fewshot_mobile.bench.method import Method
from fewshot_mobile.bench.rates import RateSearch
from fewshot_mobile.bench.tasks import Task, Tasks, episodes_in_turn
from fewshot_mobile.data.toys import toy_set
from fewshot_mobile.models.store import load_model
from tests.tiny import fsm

TRIALS = 8  # Five rates at 3 steps, and three at 30.


@pytest.fixture(scope="module")
def validation(tiny_model):
    return Tasks(episodes_in_turn([toy_set().only("validation")], 3, 1, 1, 2), load_model(tiny_model).model, ())


def searched(validation, earlier=(), most=None, photos=3, usual=1):
    """The search after at most so many scores, its best rate by steps, and the runs that it made."""
    runs = []

    def teach(photos, labels, stops, rate):
        runs.append((rate, stops))
        for steps in stops:  # Best when the rate times the steps is 30.
            trust = 1 / (1 + abs(np.log(rate * steps / 30)))
            yield lambda asked, trust=trust: trust * np.eye(3)[labels] + (1 - trust) / 3

    methods = [Method("rival", "", teach, steps, learning_rate=usual) for steps in (3, 30)]
    search = RateSearch(validation, 3, photos, earlier)
    list(islice(search.run(methods, lambda line, share: None), most))
    return search, None if most is not None else {method.steps: search.best(method) for method in methods}, runs


def test_tuning_follows_each_number_of_steps_to_its_best_rate(validation):
    _, best, runs = searched(replace(validation, episodes=validation.episodes[:1]))
    assert best == {3: 10, 30: 1}
    assert runs == [(0.3, [3, 30]), (1, [3, 30]), (3, [3, 30]), (10, [3]), (30, [3])]


def test_a_search_that_goes_down_never_tries_above_the_usual_rate(validation):
    _, best, runs = searched(replace(validation, episodes=validation.episodes[:1]), usual=300)
    assert best == {3: 30, 30: 30}
    assert [rate for rate, _ in runs] == [100, 300, 30]


@pytest.mark.parametrize("done", range(0, 2 * TRIALS + 1, 3))
def test_a_stopped_search_goes_on_to_the_same_end_and_repeats_nothing(validation, done):
    whole, best, _ = searched(validation)
    stopped, _, _ = searched(validation, most=done)
    resumed, resumed_best, runs = searched(validation, stopped.trials)
    assert (resumed.trials, resumed_best) == (whole.trials, best)
    assert sum(len(stops) for _, stops in runs) == 2 * TRIALS - done


def test_trials_on_another_size_of_task_are_not_used(validation):
    other, _, runs = searched(validation, photos=6)
    assert searched(validation, other.trials)[2] == runs


@pytest.mark.slow
def test_the_command_saves_each_trial_and_resumes_from_them(tiny_model, tmp_path, monkeypatch):
    out, score, scored = tmp_path / "rates.json", Task.brier_score, []
    plan = ["--objects", 3, "--photos", 1, "--asked", 1, "--steps", 1, "--method", "FiLM behind the trunk"]
    command = ["bench", tiny_model, *plan, "--tune", 1, "--tasks", 0, "--no-timing", "--resume", "--out", out]

    def stopping_at_the_second(task, predictor):
        scored.append(task)
        if len(scored) == 2:
            raise KeyboardInterrupt
        return score(task, predictor)

    monkeypatch.setattr(Task, "brier_score", stopping_at_the_second)
    assert fsm(*command)[0] != 0
    (first,) = json.loads(out.read_text())["trials"]
    assert fsm(*command)[0] == 0
    saved = json.loads(out.read_text())
    assert first in saved["trials"]
    assert len(scored) == len(saved["trials"]) + 1
    best = min(saved["trials"], key=lambda each: each["brier_scores"])
    assert saved["rows"][0]["learning_rate"] == best["learning_rate"]
