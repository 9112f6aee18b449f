"""A run's validations and closing work fit its budget, and count in its progress."""

import contextlib
import re
from types import SimpleNamespace

import pytest

from fewshot_mobile.training import loop, rematch, runs
from fewshot_mobile.training.checkpoint import read_position
from fewshot_mobile.training.focus import trainer as focus
from fewshot_mobile.training.research.classifier import ResearchTrainer
from fewshot_mobile.training.sources import Weighted
from tests.training.test_runs import train

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_curves")]

RESEARCH = """
base = "protonet"
train = [{ set = "toys", classes = 4, photos = 2 }]
validation = [{ set = "toys", classes = 4, photos = 2 }]
episode = { ways = [2, 2], shots = [1, 1], targets = 1 }
training = { validations = 2, validation_episodes = 200, episodes_per_step = 1 }
"""
STEP_SECONDS = 5
VALIDATION_SECONDS = 20


def test_validation_and_calibration_shrink_with_the_episodes_and_grow_again_on_resuming(tmp_path, monkeypatch):
    counts = []
    episodes = Weighted.episodes
    monkeypatch.setattr(Weighted, "episodes", lambda *given: counts.append(given[2]) or episodes(*given))
    (tmp_path / "small.toml").write_text(RESEARCH)
    train(tmp_path / "small.toml", "--episodes", 2, "--out", tmp_path / "model")
    assert counts == [1, 1, 1, 1]  # Three validations, and the calibration.

    counts.clear()
    results = []
    validate = ResearchTrainer.validate
    monkeypatch.setattr(ResearchTrainer, "validate", lambda self: results.append(validate(self)) or results[-1])
    train("--resume", "--episodes", 8, "--out", tmp_path / "model")
    assert set(counts) == {4}
    assert read_position(tmp_path / "model").best == min(results, key=lambda each: each.loss)


def test_a_short_run_validates_on_a_smaller_pool(recipe, tmp_path, monkeypatch):
    pools = []
    monkeypatch.setattr(focus, "validate", lambda model, cache, pool: pools.append(pool) or (1, 0.5))
    monkeypatch.setattr(focus, "calibrate", lambda model, cache, data, _: pools.extend(data.validation))
    train(recipe, "--episodes", 1, "--out", tmp_path)
    assert [sum(each.size for each in pool.images.classes) for pool in pools] == [32, 32, 32]  # of 60


@pytest.fixture
def timed(tiny_model, tmp_path, monkeypatch):
    """Adapts the tiny model by a clock that only the work moves. Gives the time, and each report with its own."""
    now = [1.0]
    reports = []

    def taking(seconds, work):
        def slow(*given):
            now[0] += seconds(*given)
            return work(*given)

        return slow

    def photos(*given):
        return 0.1 * (len(given[-1].context) + len(given[-1].targets) + len(given[-1].strangers))

    @contextlib.contextmanager
    def status_bar(shown, adds_time):
        yield lambda line, share: reports.append((now[0] - 1, share, line))

    for module in (loop, rematch, runs):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr("fewshot_mobile.cli.train.status_bar", status_bar)
    monkeypatch.setattr(focus.FocusTrainer, "step", taking(lambda *_: STEP_SECONDS, focus.FocusTrainer.step))
    monkeypatch.setattr(focus.FocusTrainer, "first_validation_cost", 1)
    monkeypatch.setattr(focus, "validate", taking(lambda *_: VALIDATION_SECONDS, lambda *_: (1 / now[0], 0.5)))
    monkeypatch.setattr(rematch, "answer", taking(photos, rematch.answer))
    monkeypatch.setattr(rematch, "answer_both", taking(photos, rematch.answer_both))

    def run(*budget):
        sets = [f'--set={use}=[{{ set = "toys", classes = 6, photos = 4 }}]' for use in ("train", "validation")]
        train("--from", tiny_model, *sets, "--set", "training.validations=2", *budget, "--out", tmp_path)
        return now[0] - 1, reports

    return run


def test_progress_and_the_time_left_are_those_of_the_whole_run(timed):
    whole, reports = timed("--episodes", 4)
    known = [report for report in reports if report[1]]
    assert len(known) > 4
    for seconds, share, line in known:
        assert share == pytest.approx(seconds / whole, abs=0.02)
        minutes_left, seconds_left = map(int, re.search(r"0:(\d+):(\d+) left$", line).groups())
        assert 60 * minutes_left + seconds_left == pytest.approx(whole - seconds, abs=2)


def test_minutes_cover_validating_and_comparing(timed):
    whole, _ = timed("--minutes", 3)
    assert whole == pytest.approx(180, abs=15)
