"""The tasks and the arithmetic of benchmarks/suggesting.py."""

from importlib import import_module

import pytest

from fewshot_mobile import Recognizer
from fewshot_mobile.data.toys import toy_set
from fewshot_mobile.runtime.bundle.opening import Bundle
from tests.conftest import ROOT


@pytest.fixture
def suggesting(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return import_module("suggesting")


@pytest.mark.slow
def test_only_listed_photos_of_taught_things_are_taught_and_never_a_test(suggesting, tiny_bundle, monkeypatch):
    taught, teach = set(), Recognizer.teach

    def noting(recognizer, name, image):
        taught.add(image.tobytes())
        return teach(recognizer, name, image)

    monkeypatch.setattr(Recognizer, "teach", noting)
    monkeypatch.setattr(suggesting, "most_helpful", lambda candidates, count, by: candidates[-count:])
    task = suggesting.Task.draw(toy_set().only("test"), 0)
    record = suggesting.run_task(Bundle.open(tiny_bundle), task, "missed", lists=2)
    pool = list(task.pool.values())
    assert taught == {image.tobytes() for image, name in (*task.first, *pool[:16], *pool[-16:]) if name}
    assert not taught & {image.tobytes() for image, _ in task.tests}
    assert record["random"][0] == record["suggested"][0]


def test_gains_are_paired_by_task(suggesting):
    def curve(*values):
        return [dict.fromkeys(suggesting.MEASURES, value) for value in values]

    records = [{"random": curve(start, start + 1), "suggested": curve(start, start + 3)} for start in (10, 90)]
    *_, before, after = suggesting.table(records).splitlines()
    assert before == "| 0 | 50.0 | 50.0 | 50.0 |"
    assert after.startswith("| 8 | 53.0 (+2.0 ± 0.0) |")
