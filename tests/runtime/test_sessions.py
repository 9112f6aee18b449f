import os

import onnxruntime
import pytest

from fewshot_mobile import FsmError
from fewshot_mobile.runtime.bundle import sessions
from tests.runtime.bundles import scale_output
from tests.runtime.pictures import picture


@pytest.fixture
def answer(fresh):
    return lambda **options: fresh("ab", count=2, **options).predict(picture(0, 9))


@pytest.fixture
def expected(answer):
    return answer()


@pytest.fixture
def cache(expected, tmp_path, monkeypatch):
    """Where even the tiny bundle's graphs are kept, once `expected` has been found without them."""
    monkeypatch.setenv("FSM_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(sessions, "WORTH_KEEPING_BYTES", 0)
    return tmp_path / "home/cache/graphs"


def test_kept_graphs_are_loaded_the_next_time_and_give_the_same_answer(answer, expected, cache, monkeypatch):
    monkeypatch.setenv("FSM_THREADS", "2")
    assert answer() == expected
    loaded, load = [], onnxruntime.InferenceSession
    monkeypatch.setattr(
        onnxruntime, "InferenceSession", lambda path, *a, **k: loaded.append(path) or load(path, *a, **k)
    )
    assert answer() == expected
    assert [path.parent.parent for path in set(loaded)] == [cache] * 4
    assert len(loaded) == 6  # The trunk and the classifier are loaded once to teach, and once to answer.


def test_a_kept_graph_that_is_cut_short_is_made_again(answer, expected, cache):
    answer()
    sizes = {path: path.stat().st_size for path in cache.glob("*/weights.bin")}
    for path, size in sizes.items():
        os.truncate(path, size // 2)
    assert answer() == expected
    assert {path: path.stat().st_size for path in cache.glob("*/weights.bin")} == sizes != {}


def test_a_cache_that_cannot_be_written_does_no_harm(answer, expected, cache):
    cache.parent.parent.write_text("a file where the folder should be")
    assert answer() == expected


def test_another_bundle_gets_its_own_graphs_and_the_oldest_go(answer, expected, cache, bundle_copy, monkeypatch):
    monkeypatch.setattr(sessions, "GRAPHS_KEPT", 5)
    answer()
    assert answer(model=scale_output(bundle_copy, "saliency", -3)) != expected
    assert len(list(cache.iterdir())) == 5


def test_a_graph_that_is_replaced_while_its_bundle_is_open_is_neither_run_nor_kept(
    fresh, cache, bundle_copy, monkeypatch
):
    recognizer = fresh("ab", model=bundle_copy)
    with monkeypatch.context() as uncached:
        uncached.setattr(sessions, "WORTH_KEEPING_BYTES", 1 << 40)
        fresh("ab", model=bundle_copy).learn()
    kept = sorted(cache.iterdir())
    scale_output(bundle_copy, "saliency", -3)
    with pytest.raises(FsmError, match=r"classifier\.onnx has changed since its bundle was opened"):
        recognizer.learn()
    assert len(list(cache.iterdir())) == len(kept) + 1  # the FiLM generator
