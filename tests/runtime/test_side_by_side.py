"""Teaching runs several photos at once, each on a core of its own."""

import threading
import time

import numpy as np
import pytest

from fewshot_mobile import FsmError, Recognizer
from fewshot_mobile.runtime.bundle import sessions
from fewshot_mobile.runtime.bundle.opening import Bundle
from tests.runtime.pictures import picture, pictures


def photos_for(bundle, count):
    shape = bundle.manifest.graphs["trunk"].input_shapes["photo"]
    return [{"photo": np.random.default_rng(seed).integers(0, 256, shape, np.uint8)} for seed in range(count)]


@pytest.mark.parametrize("threads", [1, 3])
def test_outputs_come_in_order_and_a_place_may_be_left_out(tiny_bundle, threads):
    bundle = Bundle.open(tiny_bundle, threads)
    inputs = photos_for(bundle, 7)
    inputs[0] = inputs[4] = {}
    expected = [each and bundle.run("trunk", each) for each in inputs]
    np.testing.assert_equal(list(bundle.run_each("trunk", inputs)), expected)


def test_two_runs_that_feed_each_other_use_all_the_threads_and_no_more(tiny_bundle, monkeypatch):
    running, counts = set(), []

    def run(bundle, graph, tensors):
        running.add(threading.get_ident())
        time.sleep(0.02)
        counts.append(len(running))
        running.remove(threading.get_ident())
        return tensors

    monkeypatch.setattr(Bundle, "run", run)
    bundle = Bundle.open(tiny_bundle, 3)
    inputs = [{"number": number} for number in range(12)]
    assert list(bundle.run_each("second", bundle.run_each("first", inputs))) == inputs
    assert max(counts) == 3


def test_a_call_by_itself_still_has_every_thread(tiny_bundle, monkeypatch):
    started, start = [], sessions.start_session

    def noting(path, content_id, threads, check):
        started.append(threads)
        return start(path, content_id, threads, check)

    monkeypatch.setattr(sessions, "start_session", noting)
    bundle = Bundle.open(tiny_bundle, 3)
    inputs = photos_for(bundle, 4)
    list(bundle.run_each("trunk", inputs))
    bundle.run("trunk", inputs[0])
    assert started == [1, 3]


def test_a_failure_on_another_thread_reaches_the_caller(tiny_bundle):
    bundle = Bundle.open(tiny_bundle, 3)
    with pytest.raises(FsmError, match="ONNX Runtime cannot run"):
        list(bundle.run_each("trunk", [*photos_for(bundle, 4), {"photo": np.zeros(3, np.uint8)}]))


def test_what_is_learned_does_not_depend_on_the_threads(tiny_bundle, tmp_path):
    answers = []
    for threads in (1, 3):
        recognizer = Recognizer.open(tmp_path / f"{threads}.fsm", tiny_bundle, threads=threads)
        recognizer.teach("mug", pictures(0, 20))  # More than are previewed together.
        recognizer.teach("keys", pictures(1, 3))
        answers.append(recognizer.predict(picture(1, 50)))
    assert answers[0] == answers[1]
