"""The arithmetic of benchmarks/finding.py, on which published comparisons rest."""

import time
from importlib import import_module

import numpy as np
import pytest
from PIL import Image

from fewshot_mobile import Box, Found, Recognizer
from fewshot_mobile.data.scene_sets import Scene, SceneSet
from fewshot_mobile.evaluation.scenes import Trial, bundle_that_finds
from fewshot_mobile.runtime.finding.finder import Finder
from tests.conftest import ROOT
from tests.finding import toys


@pytest.fixture
def part(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return lambda name: import_module(f"finders.{name}")


def texture(seed, side):
    coarse = np.random.default_rng(seed).integers(0, 256, (side // 12, side // 12, 3), np.uint8)
    return Image.fromarray(coarse).resize((side, side), Image.Resampling.BICUBIC)


@pytest.mark.parametrize(
    ("rule", "misleading", "absent", "threshold", "found"),
    [
        ("best threshold", [], [0.35], 0.0, 100),
        ("best threshold", [], [0.35, 0.55], 0.4, 60),
        ("best threshold", [0.45, 0.75], [0.35], 0.0, 90),
        ("best threshold, misled limited too", [0.45, 0.75], [0.35], 0.5, 40),
    ],
)
def test_the_best_threshold_finds_most_within_five_percent_of_errors(part, rule, misleading, absent, threshold, found):
    trials = part("trials")
    hits = [Trial("scene", "keys", True, number // 2 / 10, is_pointed=True) for number in range(20 - len(misleading))]
    hits += [Trial("scene", "keys", True, match) for match in misleading]
    hits += [Trial("room", "keys", False, match) for match in absent + [None] * (20 - len(absent))]
    best = trials.summary({"desk": trials.Run(hits, 1.0)})[rule]
    assert (best["threshold"], best["mean"]["found"]) == (threshold, found)


def test_a_threshold_for_each_set_spares_one_set_the_false_alarms_of_another(part):
    trials = part("trials")

    def run(present, absent):
        return trials.Run([Trial("scene", "keys", True, present, True), Trial("room", "keys", False, absent)], 1.0)

    summary = trials.summary({"desk": run(0.9, 0.8), "shelf": run(0.3, 0.2)})
    assert summary["best threshold"]["mean"]["found"] == 50
    assert summary["a threshold for each set"]["mean"]["found"] == 100


@pytest.mark.parametrize(("sets", "room"), [(["table", "boards"], "kitchen"), (["table", "desk"], "vestibule")])
def test_a_run_on_validation_sets_sees_no_test_room(part, tmp_path, sets, room):
    (tmp_path / "backgrounds").mkdir()
    for name in ("kitchen", "vestibule"):
        texture(0, 24).save(tmp_path / "backgrounds" / f"{name}.jpg")
    assert [photo.stem for photo in part("trials").rooms_for(tmp_path, sets)] == [room]


def test_a_cached_step_runs_once_and_still_counts_its_time(part, tmp_path):
    calls = []

    def slow():
        calls.append(start := time.process_time())
        while time.process_time() < start + 0.05:
            pass
        return np.arange(3)

    for _ in range(2):
        cache = part("cache").Cache(tmp_path)
        before = cache.clock()
        assert cache.get("key", slow).tolist() == [0, 1, 2]
        assert cache.clock() - before >= 0.05
    assert len(calls) == 1
    cache.close()
    cache.get("key", slow)
    assert len(calls) == 2


@pytest.mark.parametrize("degrees", [0, 70, 200])
def test_sift_finds_a_turned_texture_and_not_another(part, tmp_path, degrees):
    sift = part("sift")
    photos = {name: [tmp_path / f"{name}.png"] for name in ("there", "absent")}
    for seed, (path,) in enumerate(photos.values()):
        texture(seed, 240).save(path)
    scene = texture(9, 480)
    turned = texture(0, 240).resize((160, 160)).convert("RGBA").rotate(degrees, Image.Resampling.BICUBIC)
    scene.paste(turned, (260, 40), turned)
    scene.save(tmp_path / "scene.png")
    find = sift.Sift(sift.Settings(scene_side=480, teach_side=240), part("cache").Cache(None)).teach(photos)
    found = {each.name: each for each in find(tmp_path / "scene.png")}
    assert found["there"].match > 30
    x, y, width, height = found["there"].box
    assert (x, y, x + width, y + height) == pytest.approx((260, 40, 420, 200), abs=25)
    assert "absent" not in found or found["absent"].match < 5


def test_a_pair_counts_only_with_each_name_on_its_own_side_and_no_other(part):
    left = Box(0, 0, 90, 90)
    right = Box(100, 0, 90, 90)
    both = [Found("keys", 1, left), Found("mug", 1, right)]

    def judged(found):
        return list(part("pairs").judged(found, ("keys", "mug"), 100).values())

    assert judged(both) == [True, True, True]
    assert judged([*both, Found("mug", 1, right)]) == [True, True, False]
    assert judged([*both, Found("hat", 1, right)]) == [True, False, False]
    assert judged([Found("keys", 1, right), Found("mug", 1, left)]) == [False, False, False]


def test_a_shrunk_scene_has_its_object_at_the_wanted_share_and_under_its_box(part, tmp_path):
    scene = Image.new("RGB", (400, 300))
    scene.paste("white", (100, 50, 260, 90))
    scene.save(tmp_path / "scene.png")
    labelled = Scene(tmp_path / "scene.png", {"keys": [(100, 50, 160, 40)]})
    frame, moved = part("sizes").shrunk(labelled, Image.new("RGB", (600, 400)), 0.1, (0.5, 1.0))
    assert moved.boxes == {"keys": [(250, 275, 80, 20)]}
    assert frame.convert("L").point(lambda level: level > 127).getbbox() == (250, 275, 330, 295)


@pytest.mark.slow
def test_without_the_closer_look_the_scan_alone_answers(part, tmp_path, monkeypatch):
    recognizer = Recognizer.open(tmp_path / "things.fsm")
    recognizer.teach_folder(toys.write_things(tmp_path / "things"))
    monkeypatch.setattr(Finder, "look", lambda *_: 1 / 0)
    with part("ours").no_closer_look():
        found = recognizer.find(toys.desk(), strictness=0)
    assert toys.pointed_at([(each.name, each.box) for each in found]) == toys.PLACED
    with pytest.raises(ZeroDivisionError):
        recognizer.find(toys.desk())


@pytest.mark.slow
def test_a_thing_that_is_taught_alone_has_no_rival(part, tmp_path):
    photos = sorted((toys.write_things(tmp_path / "things", ["mug"]) / "mug").iterdir())
    toys.desk().save(tmp_path / "desk.png")
    scene = Scene(tmp_path / "desk.png", {name: [Box(420, 20, toys.SIDE, toys.SIDE)] for name in ("mug", "twin")})
    toys.desk([]).save(tmp_path / "bare.png")
    twins = SceneSet("twins", {"mug": photos, "twin": photos[:2]}, [scene])
    task = part("trials").Task(twins, [Scene(tmp_path / "bare.png", {})])
    figures = part("alone").measure(bundle_that_finds("fast"), [task])["default strictness"]["twins"]
    assert (figures["found"], figures["false_alarms"]) == (100, 0)
