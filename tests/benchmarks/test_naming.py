"""The arithmetic of benchmarks/naming.py, on which the published figures rest."""

from importlib import import_module

import numpy as np
import pytest

from fewshot_mobile.data.toys import toy_set
from fewshot_mobile.models.in_memory import InMemoryBundle
from fewshot_mobile.models.learners import RuntimeLearner
from tests.conftest import ROOT
from tests.export.families import untrained_namer


@pytest.fixture
def part(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return lambda name: import_module(f"namers.{name}")


def outcomes(figures, name, *answers):
    """Each answer is whether the thing was taught, whether the best object is right, and its match."""
    return [figures.Outcome(name, "5 shots", 0, "as taken", *answer, is_located=None) for answer in answers]


def test_every_set_counts_the_same_however_many_photos_it_has(part):
    figures = part("figures")
    small = outcomes(figures, "lego", (True, True, 0.4), (False, False, 0.5))
    large = outcomes(figures, "instre", *[(True, True, 0.9)] * 3, (True, False, 0.6), (False, False, 0.1))
    rows = figures.rows_of(small + large)
    means = {name: cell.split(" ")[0] for name, cell in rows["Things, as taken"].items()}
    assert means == {"Right first": "87.5", "Named": "37.5", "Misnamed": "12.5", "False alarms": "50.0", "Located": ""}
    assert rows.keys() == {"Things, as taken", "lego", "instre"}


def test_a_run_of_one_part_keeps_the_others_figures_only_for_the_same_weights(part, tmp_path):
    figures = part("figures")
    lego, mnist = (outcomes(figures, name, (True, True, 0.9)) for name in ("lego", "mnist"))
    figures.record(lego, "first", path := tmp_path / "naming.json")
    assert figures.record(mnist, "first", path)["rows"].keys() == {"Things, as taken", "lego", "Domains", "mnist"}
    assert figures.record(mnist, "second", path)["rows"].keys() == {"Domains", "mnist"}


def test_the_curve_weighs_strangers_by_their_share(part):
    figures = part("figures")
    asked = outcomes(figures, "lego", *[(True, True, 0.85)] * 30, (False, False, 0.85), (False, False, 0.1))
    assert figures.reliability(asked, 0.75) == [pytest.approx((0.85, 0.25 / (0.25 + 0.75 / 2)))]


@pytest.mark.slow
def test_answers_from_kept_looks_are_the_runtimes(part, tmp_path):
    model = untrained_namer("resnet").model
    task = next(part("tasks")._tasks(toy_set().only("test").sampled(3, 4), "", 2, 2, 1, count=1))
    kept = list(part("looks").Answerer(model, tmp_path).answers(task))
    learner = RuntimeLearner(InMemoryBundle(model))
    adaptation = learner.adapt(task.episode.context, task.episode.context_labels)
    expected = learner.predict(adaptation, [question.photo for question in task.questions])
    np.testing.assert_allclose([each.match for each in kept], expected.match, atol=1e-5)
    np.testing.assert_allclose([each.probabilities for each in kept], expected.logits.exp(), atol=1e-5)
