"""What a new process takes from the cache folder instead of computing it."""

import os
from collections import Counter

import numpy as np
import pytest

from fewshot_mobile import Recognizer
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.learning import recall
from fewshot_mobile.runtime.learning.recall import Recall, Topic
from tests.runtime.pictures import picture, pictures

VALUES = {"maps": np.arange(250, dtype=np.float32)}


@pytest.fixture(autouse=True)
def learned(tmp_path, monkeypatch):
    monkeypatch.setenv("FSM_HOME", str(tmp_path / "home"))
    return tmp_path / "home/cache/learned"


@pytest.fixture
def calls(monkeypatch):
    counts = Counter()
    run = Bundle.run

    def counted(bundle, name, tensors):
        counts[name] += 1
        return run(bundle, name, tensors)

    monkeypatch.setattr(Bundle, "run", counted)
    return counts


def entries(learned):
    return sorted(learned.glob("*/*"))


def answer_after_one_more(path):
    recognizer = Recognizer.open(path)
    recognizer.teach("mug", [picture(1, seed=7)])
    return recognizer.predict(picture(1, seed=9))


def test_one_more_photo_runs_the_trunk_on_that_photo_alone_and_learns_the_same(fresh, learned, calls):
    first = fresh(["keys", "mug"])
    first.learn()
    assert entries(learned) == []
    first.save()
    calls.clear()
    answer = answer_after_one_more(first.path)
    assert calls["trunk"] == 1 + 1

    for number, entry in enumerate(entries(learned)):
        data = entry.read_bytes()
        entry.write_bytes([b"", data[:5], data[:-1], bytes(len(data)), data[::-1], data + b"x"][number])
    calls.clear()
    assert answer_after_one_more(first.path) == answer
    assert calls["trunk"] == 6 + 1 + 1
    assert entries(learned) == []


@pytest.mark.slow
def test_a_finder_looks_again_only_at_the_object_that_has_changed(fresh, learned, calls):
    first = fresh(["keys", "mug", "hat"], model="fast")
    first.save()
    calls.clear()
    recognizer = Recognizer.open(first.path)
    recognizer.teach("mug", [picture(1, seed=7)])
    recognizer.learn()
    assert calls["trunk"] == 1 + 4  # the new photo, and a crop of each of the mug's
    for entry in entries(learned):
        entry.unlink()
    assert answer_after_one_more(first.path) == recognizer.predict(picture(1, seed=9))


@pytest.mark.parametrize("model", [None, pytest.param("fast", marks=pytest.mark.slow)])
def test_forgetting_erases_all_that_came_from_a_photo(fresh, learned, tiny_bundle, model):
    recognizer = fresh(["keys", "mug"], model=model or tiny_bundle)
    recognizer.save()
    without = entries(learned)
    for photo in pictures(1, 3, start=5):
        recognizer.teach("mug", [photo])
        recognizer.save()
    assert len(entries(learned)) > len(without)
    recognizer.forget("mug", pictures(1, 3, start=5))
    recognizer.save()
    assert entries(learned) == without


def test_the_command_erases_too_when_nothing_is_left_to_learn(fresh, fsm, learned):
    recognizer = fresh(["keys"])
    recognizer.save()
    assert entries(learned)
    fsm("forget", "keys", "--profile", recognizer.path)
    assert list(learned.iterdir()) == []


def test_an_entry_shows_neither_its_values_nor_its_key_and_serves_one_bundle(learned):
    topic = Topic("trunk", ("a" * 64,))
    Recall("one").keep({topic: VALUES})
    (entry,) = entries(learned)
    assert VALUES["maps"][8:12].tobytes() not in entry.read_bytes()
    assert "a" * 8 not in str(entry)
    assert os.name == "nt" or learned.stat().st_mode & 0o077 == 0
    assert Recall("other").read(topic) is None
    np.testing.assert_array_equal(Recall("one").read(topic)["maps"], VALUES["maps"])


def test_the_longest_unused_make_room_and_the_limit_holds(learned, monkeypatch):
    monkeypatch.setattr(recall, "LIMIT_BYTES", 3500)
    store = Recall("bundle")

    def keep(photos):
        for folder in learned.glob("*"):
            os.utime(folder, (0, folder.stat().st_mtime - 10))
        store.keep({Topic("trunk", (photo,)): VALUES for photo in photos})
        return "".join(photo for photo in "abcdefgh" if store.read(Topic("trunk", (photo,))))

    assert [keep(photos) for photos in ("a", "b", "c", "a", "d", "efgh")] == ["a", "ab", "abc", "abc", "acd", "efg"]


def test_a_cache_folder_that_cannot_be_written_costs_only_time(fresh, learned):
    learned.parent.mkdir(parents=True)
    learned.touch()
    recognizer = fresh(["keys", "mug"])
    recognizer.save()
    assert answer_after_one_more(recognizer.path).best == "mug"
