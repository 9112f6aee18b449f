import contextlib
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from fewshot_mobile import Box, Found
from fewshot_mobile.data.scene_sets import Scene, SceneSet
from fewshot_mobile.evaluation import scenes
from fewshot_mobile.evaluation.rates import rate_of
from fewshot_mobile.runtime.bundle.model_lookup import resolve_bundle
from tests.data.test_scene_sets import coco_text, photo, photos_in, table, write
from tests.tiny import fsm

HERE = Box(0, 0, 40, 40)
THERE = Box(100, 0, 40, 40)
SET = SceneSet(
    "desk",
    {"keys": [], "mug": []},
    [
        Scene(Path("1"), {"keys": [THERE, HERE], "mug": [THERE]}),
        Scene(Path("2"), {"keys": [HERE], "mug": [THERE]}),
        Scene(Path("3"), {"keys": [HERE]}),
    ],
)
ROOMS = [Scene(Path("room"), {}), Scene(Path("shop"), {"mug": [HERE]}), Scene(Path("hall"), {"hat": [HERE]})]
ANSWERS = {
    "1": [Found("keys", 0.9, Box(0, 0, 40, 20)), Found("mug", 0.5, Box(115, 15, 10, 10))],  # boxed; only found
    "2": [Found("keys", 0.6, HERE), Found("keys", 0.8, THERE), Found("mug", 0.3, THERE)],  # misled; only pointed
    "3": [Found("mug", 0.7, THERE)],  # no candidate; unlabelled
    "room": [Found("keys", 0.55, HERE), Found("mug", 0.1, HERE)],
    "shop": [Found("mug", 0.99, HERE)],
    "hall": [],
}


def percentages(elsewhere, strictness=0.5):
    trials = scenes.run_trials(lambda path: ANSWERS[path.name], SET, elsewhere, lambda *_: None)
    return {name: rate.percent for name, rate in scenes.rates_of(trials, strictness).items()}


@pytest.mark.parametrize(
    ("strictness", "found", "boxed", "misled", "false_alarms"),
    [(0, 60, 40, 20, 40), (0.5, 40, 20, 20, 20), (0.85, 20, 20, 0, 0)],
)
def test_each_object_is_judged_by_its_best_candidate(strictness, found, boxed, misled, false_alarms):
    expected = {"pointed": 60, "found": found, "boxed": boxed, "misled": misled, "false_alarms": false_alarms}
    assert percentages(ROOMS, strictness) == expected


def test_unlabelled_objects_count_as_absent_only_when_there_is_nothing_elsewhere():
    assert percentages([])["false_alarms"] == 100
    assert percentages(ROOMS[2:])["false_alarms"] == 0


def test_a_set_is_not_its_own_absent_scenes():
    other = SceneSet("other", {}, ROOMS)
    assert scenes.scenes_of_others(SET, [SET, other, SET], 2) == ROOMS[:2]


def test_the_interval_is_wilsons_when_trials_are_independent():
    assert rate_of((photo, False) for photo in range(10)).interval == pytest.approx((0, 27.75), abs=0.01)
    assert rate_of([("only", True), ("only", False)]).interval is None
    assert rate_of([]) is None


def test_the_interval_covers_the_truth_when_the_objects_of_a_scene_succeed_together():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(400):
        outcomes = rng.random((30, 8)) < rng.beta(1.4, 0.6, (30, 1))
        low, high = rate_of((scene, bool(each)) for scene, row in enumerate(outcomes) for each in row).interval
        covered.append(low <= 70 <= high)
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.fixture
def desk(tmp_path):
    table(tmp_path / "desk")
    for name in ("keys", "café"):
        photo(tmp_path / "desk" / "teach" / name / "1.jpg")
    return tmp_path / "desk"


@pytest.fixture
def evaluate(monkeypatch):
    """`fsm evaluate --json`, with a finder that always puts the keys in the middle, at a match of 0.6."""
    recognizer = SimpleNamespace(find=lambda path, strictness: [Found("keys", 0.6, Box(50, 20, 90, 50))])
    monkeypatch.setattr(scenes, "bundle_that_finds", lambda model: None)
    monkeypatch.setattr(scenes, "taught", lambda bundle, photos: contextlib.nullcontext(recognizer))

    def run(*arguments):
        status, output, errors = fsm("evaluate", "--json", "--data", *arguments)
        assert status == 0, errors
        return [json.loads(line) for line in output.splitlines()], errors

    return run


def test_one_set_alone_warns_that_its_false_alarms_rest_on_unlabelled_objects(evaluate, desk):
    (line,), errors = evaluate(desk)
    assert (line["found"], line["misled"], line["false_alarms"]) == (33.33, 33.33, 33.33)
    assert (line["present"], line["absent"], line["absent_in"]) == (3, 3, "own scenes")
    assert line["found_range"][0] < line["found"] < line["found_range"][1]
    assert "unlabelled" in errors
    assert evaluate(desk, "--strictness", 0.7)[0][0]["found"] == 0


def test_false_alarms_are_not_measured_when_nothing_is_ever_absent(evaluate, desk):
    (line,), errors = evaluate(desk, "--scenes", 1)
    assert (line["false_alarms"], line["absent_in"]) == (None, None)
    assert "false alarms cannot be measured" in errors
    assert "false alarms not measured" in fsm("evaluate", "--data", desk, "--scenes", 1)[1]


def test_other_sets_and_given_photos_are_where_objects_are_absent(evaluate, desk, tmp_path):
    photo(tmp_path / "rooms" / "1.jpg")
    photos_in(tmp_path / "shelf" / "scenes")
    photo(tmp_path / "shelf" / "teach" / "tin" / "1.jpg")
    write(tmp_path / "shelf" / "boxes.csv", "file,object,x,y,w,h\na.jpg,tin,1,1,9,9\n")
    lines, errors = evaluate(desk, "--data", tmp_path / "shelf", "--absent", tmp_path / "rooms")
    assert [(line["set"], line["absent"], line["false_alarms"]) for line in lines] == [("desk", 8, 50), ("shelf", 4, 0)]
    assert not errors


def test_a_labelling_tools_export_is_scored_on_its_held_out_scenes_and_says_how(evaluate, tmp_path):
    for split in ("train", "valid"):
        photos_in(tmp_path / split)
        write(tmp_path / split / "_annotations.coco.json", coco_text())
    (line,), errors = evaluate(tmp_path)
    assert (line["scenes"], line["present"], line["shots"]) == (3, 3, 2)
    assert "taught from crops" in errors
    assert "the validation scenes are scored" in errors


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--ways", 3], "a scene set has no use for --ways"),
        (["--protocol", "orbit"], "a scene set has no use for --protocol"),
        (["--strictness", 50], "from 0 to 1"),
        (["--data", "toys"], "is a scene set and toys is not"),
        ([], "has no finder"),
    ],
)
def test_a_mistake_gets_one_message(desk, tiny_bundle, options, cause):
    status, output, errors = fsm("evaluate", tiny_bundle, "--data", desk, *options)
    assert (status, output, len(errors.splitlines())) == (1, "", 1)
    assert cause in errors


def test_an_image_set_refuses_the_options_of_scene_sets():
    assert "an image set has no use for --strictness" in fsm("evaluate", "--data", "toys", "--strictness", 0)[2]


@pytest.mark.slow
def test_the_shipped_defaults_bundle_is_scored_on_real_scenes_without_torch(shared_set):
    program = "import sys; sys.modules.update(torch=None, scipy=None); from fewshot_mobile.cli.main import main; main()"
    options = ["--data", shared_set("boards"), "--scenes", "10", "--json"]
    command = [sys.executable, "-c", program, "evaluate", resolve_bundle("fast"), *options]
    line = json.loads(subprocess.check_output(command))
    assert (line["objects"], line["scenes"]) == (4, 10)
    assert line["boxed"] <= line["found"] <= line["pointed"]
    assert line["pointed"] >= 50  # far above chance, and far below any trained finder
    assert line["found"] > 0


def test_two_finders_are_compared_on_the_same_trials(evaluate, desk, monkeypatch):
    def taught(match, photos):
        found = [Found("keys", match, Box(50, 20, 90, 50))]
        return contextlib.nullcontext(SimpleNamespace(find=lambda path, strictness: found))

    monkeypatch.setattr(scenes, "bundle_that_finds", {"bold": 0.6, "shy": 0.4}.get)
    monkeypatch.setattr(scenes, "taught", taught)
    (line,), _ = evaluate(desk, "bold", "--against", "shy")
    assert (line["found"], line["found_against"], line["found_difference"]) == (33.33, 0, 33.33)
    assert (line["pointed_difference"], line["pointed_difference_interval"]) == (0, 0)
    assert (line["against"], line["verdict"]) == ("shy", "no better")


def test_a_difference_in_finding_weighs_each_photo_by_its_trials():
    def trials(hits):
        photos = ["a", "a", "a", "b", "c", "d"]
        return [scenes.Trial(photo, "keys", True, 0.9, bool(hit)) for photo, hit in zip(photos, hits, strict=True)]

    found = scenes.differences_of(trials([1, 1, 1, 1, 0, 0]), trials([0, 0, 0, 1, 0, 0]), 0.5)["found"]
    assert (found.ours, found.theirs, found.change.mean) == pytest.approx((400 / 6, 100 / 6, 50))
    assert found.verdict == "no better"  # All three gains are in one photo.
