import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode

from fewshot_mobile.bench import whole_model
from fewshot_mobile.bench.batched_bundle import BatchedBundle
from fewshot_mobile.bench.meters import multiply_accumulates
from fewshot_mobile.bench.method import Method, taught_together
from fewshot_mobile.bench.tasks import Tasks, episodes_in_turn
from fewshot_mobile.bench.torch_methods import torch_methods
from fewshot_mobile.data.toys import ToyPhoto, toy_set
from fewshot_mobile.evaluation.conditions import CONDITIONS
from fewshot_mobile.models.in_memory import InMemoryBundle
from fewshot_mobile.models.namer.config import NamerConfig
from fewshot_mobile.models.namer.model import NamerModel
from fewshot_mobile.models.store import load_model, save_model
from fewshot_mobile.runtime.bundle import model_lookup
from fewshot_mobile.runtime.heads.protocol import Scores
from fewshot_mobile.runtime.naming.namer import Namer
from tests.tiny import fsm, grown

SHARED = {
    "kind": "fsm-benchmark",
    "format": 1,
    "hardware": {"device": "Test browser"},
    "runtime": {"name": "onnxruntime-web", "backend": "wasm", "throttle": 4},
    "bundle": {"model": "tiny", "precision": "float32"},
    "task": {"objects": 10, "photos": 50},
    "amortized": {"seconds": [9.0, 2.0, 1.0]},
    "fine_tuning": [{"steps": 25, "learning_rate": 0.005, "seconds": [30.0]}],
}
SIZE = ["--objects", 3, "--photos", 2]


@pytest.fixture(scope="module")
def task(tiny_model):
    return first_task(load_model(tiny_model).model)


@pytest.fixture(scope="module")
def namer(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("namer")
    save_model(grown(tiny_model, NamerModel, NamerConfig), folder, "namer", "MIT", {})
    return folder


def first_task(model, rooms=()):
    return Tasks(episodes_in_turn([toy_set().only("test")], 3, 2, 5, 1), model, rooms).open(0)


def bench(*arguments):
    status, output, errors = fsm("bench", *arguments, "--json")
    assert status == 0, errors
    return {(row["runtime"], row["method"], row["steps"]): row for row in json.loads(output)["rows"]}


@pytest.mark.slow
def test_every_method_is_measured_and_an_apps_result_is_merged(tiny_model, tmp_path, monkeypatch):
    # Exporting in this process saves importing PyTorch in another.
    bundle = tmp_path / "bundle"
    assert fsm("export", tiny_model, "--target", "onnx", "--fine-tuning", "--out", bundle)[0] == 0
    monkeypatch.setattr(model_lookup, "resolve_bundle", lambda model, fine_tuning: bundle)
    saved, picture, shared = tmp_path / "result.json", tmp_path / "plot.png", tmp_path / "shared.json"
    rows = bench(tiny_model, *SIZE, "--steps", 1, "--steps", 3, "--out", saved, "--plot", picture)
    assert len(rows) == 12
    assert all(row["seconds"] > 0 and (row["objects"], row["photos"]) == (3, 6) for row in rows.values())
    assert rows["PyTorch", "amortized", 0]["accuracy"] == rows["ONNX Runtime", "amortized", 0]["accuracy"] > 50
    tuned = ["FiLM behind the trunk", "FiLM in every layer", "whole network"]
    costs = [rows["PyTorch", method, 3]["multiply_accumulates"] for method in tuned]
    assert rows["PyTorch", "amortized", 0]["multiply_accumulates"] < costs[0] < costs[1] < costs[2]
    assert Image.open(picture).width > 500

    assert "Phone: not measured" in fsm("bench", "--load", saved)[1]
    shared.write_text(json.dumps(SHARED))
    table = fsm("bench", "--load", saved, "--merge", shared)[1]
    assert "Test browser, slowed 4 times: 10 objects, 50 photos" in table
    assert "|25|0.005|30.00|15.0|" in table.replace(" ", "")


@pytest.mark.slow
def test_accuracy_is_tuned_resumed_and_joined_to_timings(tiny_model, tmp_path):
    rates, parts, timed = (tmp_path / f"{name}.json" for name in ("rates", "parts", "timed"))
    rival = ("PyTorch", "FiLM behind the trunk", 2)
    plan = [tiny_model, "--objects", 4, "--photos", 1, "--asked", 2, "--steps", 2, "--method", rival[1], "--no-onnx"]
    rate = bench(*plan, "--tune", 1, "--tasks", 0, "--out", rates)[rival]["learning_rate"]
    whole = bench(*plan, "--rates", rates, "--tasks", 2, "--out", timed)
    untimed = [*plan, "--rates", rates, "--no-timing", "--resume", "--out", parts]
    assert len(bench(*untimed)[rival]["accuracies"]) == 1
    assert "seconds" not in bench(*untimed, "--tasks", 2)[rival]
    assert bench("--load", parts, "--timings", timed) == whole
    ours, theirs = whole["PyTorch", "amortized", 0], whole[rival]
    assert theirs["learning_rate"] == rate
    assert theirs["lead"] == pytest.approx(theirs["accuracy"] - ours["accuracy"])
    assert "began with another --asked" in fsm("bench", *untimed, "--asked", 3)[2]
    assert "--rates has none for FiLM behind the trunk at 7 steps" in fsm("bench", *untimed, "--steps", 7)[2]


@pytest.mark.slow
def test_a_run_resumes_only_with_the_rooms_that_it_began_with(tiny_model, tmp_path):
    for name, kind in (("first", 1), ("moved", 1), ("other", 2)):
        (tmp_path / name).mkdir()
        ToyPhoto(kind, 0).open().save(tmp_path / name / "room.png")
    out = tmp_path / "result.json"
    plan = [tiny_model, *SIZE, "--asked", 1, "--method", "frozen prototypes", "--no-timing", "--resume", "--out", out]
    begun = bench(*plan, "--altered", tmp_path / "first")
    assert "began with another --altered" in fsm("bench", *plan, "--altered", tmp_path / "other")[2]
    assert bench(*plan, "--altered", tmp_path / "moved") == begun
    older = json.loads(out.read_text())
    del older["rooms"]
    out.write_text(json.dumps(older))
    assert bench(*plan, "--altered", tmp_path / "other") == begun


@pytest.mark.slow
@pytest.mark.parametrize("name", ["FiLM behind the trunk", "FiLM in every layer"])
def test_steps_read_off_one_run_are_those_of_separate_runs(tiny_model, task, name):
    model = load_model(tiny_model).model
    apart, together = ([each for each in torch_methods(model, [1, 3], share) if each.name == name] for share in (0, 1))
    first, last = (predictor(task.asked) for _, predictor in taught_together(together, task.photos, task.labels))
    assert np.abs(first - last).max() > 1e-4
    for method, answers in zip(apart, (first, last), strict=True):
        np.testing.assert_allclose(method(task.photos, task.labels)(task.asked), answers, atol=1e-5)


@pytest.mark.slow
def test_a_model_with_a_judge_is_scored_by_it_and_so_is_a_rival_that_is_lent_it(namer, tmp_path, monkeypatch):
    monkeypatch.setattr(Namer, "decide", lambda *_: Scores(np.float32([1, 0, 0]), np.float32([1, 0, 0]), None))
    ToyPhoto(1, 0).open().save(tmp_path / "room.png")
    lent, own = "FiLM in every layer, with our closer look", "FiLM in every layer"
    methods = [part for name in (lent, own, "amortized, head alone") for part in ("--method", name)]
    rows = bench(namer, *SIZE, "--asked", 2, "--steps", 1, *methods, "--altered", tmp_path, "--no-timing")
    rows = {method: row for (_, method, _), row in rows.items()}
    for judged in (rows["amortized"], rows[lent]):
        assert judged["accuracy"] == judged["altered"]["accuracy"] == 33.333
    for head in (rows["amortized, head alone"], rows[own]):
        assert head["accuracy"] > 50
        assert head["lead"] == pytest.approx(head["accuracy"] - 33.333)
        assert head["altered"]["lead"] == pytest.approx(head["altered"]["accuracy"] - 33.333)


@pytest.mark.slow
def test_the_closer_look_that_a_rival_is_lent_follows_its_steps(namer):
    model = load_model(namer).model
    task = first_task(model)
    lent = [each for each in torch_methods(model, [1, 3]) if each.closer_look]
    asked = task.asked.select([0])
    first, last = (predictor(asked) for _, predictor in taught_together(lent, task.photos, task.labels))
    assert np.abs(first - last).max() > 1e-5
    np.testing.assert_allclose(lent[0](task.photos, task.labels)(asked), first, atol=1e-6)


def test_lending_the_closer_look_costs_a_rival_no_further_call_of_the_trunk(namer):
    model = load_model(namer).model
    task = first_task(model)
    sizes = []
    model.trunk.register_forward_pre_hook(lambda trunk, inputs: sizes.append(len(inputs[0])))
    [lent] = (each for each in torch_methods(model, [1]) if each.closer_look)
    tuned = replace(lent, closer_look=None)(task.photos, task.labels)
    sizes.clear()
    lent.closer_look(tuned, task.photos, task.labels)
    assert sum(sizes) == 18  # Six photos, and two crops of each.


def test_teaching_costs_the_finders_views_too(namer):
    model = load_model(namer).model
    task = first_task(model)
    whole, head = (multiply_accumulates(each, task.photos, task.labels) for each in torch_methods(model, [])[:2])
    assert whole > 2 * head  # Each of two photos is cropped at two angles.


def test_teaching_in_batches_learns_what_one_photo_a_call_does(namer):
    model = load_model(namer).model
    task = first_task(model)
    sizes = []
    model.trunk.register_forward_pre_hook(lambda trunk, inputs: sizes.append(len(inputs[0])))
    bundles = InMemoryBundle(model), BatchedBundle(model)
    sizes.clear()
    singly, together = (whole_model.taught(bundle, task.photos, task.labels) for bundle in bundles)
    assert sizes == [1] * 18 + [5, 1] + [5, 5, 2]  # Six photos, and two crops of each.
    np.testing.assert_allclose(together(task.asked), singly(task.asked), atol=1e-4)


def test_rivals_get_dim_photos_brightened_where_the_model_does(namer, tiny_model):
    with_finder, without = (first_task(load_model(each).model, [ToyPhoto(1, 0)]) for each in (namer, tiny_model))
    dim = CONDITIONS.index("dim")
    assert without.altered.pixels[dim].mean() < 0.5 * without.asked.pixels[dim].mean()
    assert with_finder.altered.pixels[dim].mean() > 1.4 * without.altered.pixels[dim].mean()


def test_a_count_is_that_of_a_layer_worked_by_hand(task):
    layer = torch.nn.Conv2d(3, 4, 3, stride=3)

    def teach(photos, labels, stops, rate):
        yield [layer(torch.from_numpy(photos.pixels).permute(0, 3, 1, 2).float()) for _ in range(stops[0] + 1)]

    assert multiply_accumulates(Method("", "", teach, 100), task.photos, task.labels) == 101 * 32 * 32 * 4 * 27


def test_counts_of_many_steps_are_those_of_running_them_all(tiny_model, task):
    model = load_model(tiny_model).model
    before = {name: value.clone() for name, value in model.state_dict().items()}
    method = torch_methods(model, [4])[-1]
    with FlopCounterMode(display=False) as counter:
        method(task.photos, task.labels)
    assert multiply_accumulates(method, task.photos, task.labels) * 6 == pytest.approx(counter.get_total_flops() / 2)
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--merge", "shared.json"], "shared.json is not a result from an app"),
        (["--rates", "shared.json"], "shared.json is not a"),
        (["--resume", "--out", "result.json"], "--resume goes with --no-timing"),
        (["--tasks", 0], "add --tune"),
        (["--no-timing", "--plot", "plot.png"], "--timings FILE"),
        (["--browser", "--no-timing"], "--browser only times"),
        (["--altered", "shared.json"], "no folder of photos"),
        (["--altered", "."], "no folder of photos"),
        (["--out", "nowhere/result.json"], "give a file in a folder that exists"),
    ],
)
def test_a_mistake_is_named_before_any_work(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shared.json").write_text(json.dumps(SHARED | {"amortized": {"seconds": []}}))
    assert message in fsm("bench", *options)[2]
