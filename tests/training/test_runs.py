import json
import os
import signal
import subprocess
import sys
import time

import msgspec
import pytest
import torch
from PIL import Image
from safetensors.torch import load, load_file, save

from fewshot_mobile.models.store import load_model
from fewshot_mobile.training.checkpoint import read_position
from fewshot_mobile.training.focus import trainer as focus
from tests.tiny import fsm, normed_resnet, write_set

pytestmark = pytest.mark.slow

EPISODES = ["--episodes", "80"]


def weights(folder):
    return load_file(folder / "weights.safetensors")


def records(folder, kind):
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    return [record for record in map(json.loads, lines) if record["kind"] == kind]


def train(*arguments):
    status, output, errors = fsm("train", "--device", "cpu", *arguments)
    assert status == 0, errors
    return output, errors


@pytest.fixture(scope="module")
def trained(recipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    train(recipe, *EPISODES, "--out", folder)
    return folder


def test_training_lowers_the_loss(trained):
    losses, validation = [record["loss"] for record in records(trained, "train")], records(trained, "validation")
    assert len(losses) == 80
    assert sum(losses[-20:]) < 0.7 * sum(losses[:20])
    assert validation[-1]["loss"] < 0.7 * validation[0]["loss"]
    assert Image.open(trained / "learning-curve.png").width > 500


def test_the_losses_reach_tensorboard(trained):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(trained / "tensorboard")).Reload().Scalars("train/loss")
    assert [event.value for event in events] == pytest.approx([record["loss"] for record in records(trained, "train")])


def test_the_best_model_is_kept_when_later_ones_are_worse(recipe, tmp_path, monkeypatch):
    states, losses = [], iter([3.0, 1.0, 2.0])

    def validate(model, *rest):
        states.append(model.trained_state())
        return next(losses), 0.5

    monkeypatch.setattr(focus, "validate", validate)
    output, _ = train(recipe, "--episodes", 4, "--out", tmp_path)
    assert "after 2 of 4 episodes" in output
    assert [torch.equal(weights(tmp_path)["readout.dials"], each["readout.dials"]) for each in states] == [0, 1, 0]


@pytest.mark.parametrize("stop", [signal.SIGINT, getattr(signal, "SIGKILL", signal.SIGTERM)])
def test_a_stopped_run_resumes_to_the_same_model_and_log(recipe, trained, tmp_path, stop):
    command = [sys.executable, "-m", "fewshot_mobile", "train", recipe, *EPISODES, "--device", "cpu", "--out", tmp_path]
    log, threads = tmp_path / "metrics.jsonl", {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | threads,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job inherits it ignored.
    ) as process:
        while not log.exists() or log.read_bytes().count(b"\n") < 46:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        process.send_signal(stop)
        errors = process.stderr.read()
    assert "Traceback" not in errors
    assert ("--resume" in errors) == (stop == signal.SIGINT)
    assert 40 <= read_position(tmp_path).episodes < 80
    train("--out", tmp_path, "--resume")
    torch.testing.assert_close(weights(tmp_path), weights(trained), atol=0, rtol=0)
    assert (tmp_path / "metrics.jsonl").read_text() == (trained / "metrics.jsonl").read_text()


def test_a_run_from_before_film_had_revisions_resumes_with_the_first(recipe, tmp_path):
    normed_resnet("groupnorm1").save(tmp_path / "resnet")
    options = [recipe, "--backbone", tmp_path / "resnet", "--out", tmp_path / "run"]
    train(*options, "--episodes", 1, "--set", "model.film_revision=1")
    position = msgspec.to_builtins(read_position(tmp_path / "run"))
    del position["recipe"]["model"]["film_revision"]
    path = tmp_path / "run" / "checkpoint.safetensors"
    path.write_bytes(save(load(path.read_bytes()), {"position": json.dumps(position)}))
    train(*options, "--episodes", 2, "--resume")
    assert load_model(tmp_path / "run").model.trunk.backbone.film_size == 0


def test_another_seed_gives_other_episodes(recipe, trained, tmp_path):
    train(recipe, "--episodes", 1, "--seed", 1, "--out", tmp_path)
    assert records(tmp_path, "train")[0]["loss"] != records(trained, "train")[0]["loss"]


def test_an_earlier_run_is_never_overwritten(recipe, trained):
    before = (trained / "weights.safetensors").read_bytes()
    assert "add --resume" in fsm("train", recipe, "--out", trained)[2]
    assert "another training.seed (0, not 5)" in fsm("train", "--out", trained, "--resume", "--seed", 5)[2]
    assert (trained / "weights.safetensors").read_bytes() == before


def test_minutes_end_a_run_on_folders_without_splits(recipe, tmp_path):
    sets = [write_set(tmp_path / name, dict.fromkeys("abcdef", 4), recordings=2) for name in ("one", "two")]
    train(recipe, "--data", sets[0], "--data", sets[1], "--minutes", 0.001, "--out", tmp_path / "model")
    training = json.loads((tmp_path / "model" / "config.json").read_text())["training"]
    assert training["episodes"] == 1
    assert training["data"] == [{"set": name, "classes": 4, "photos": 16} for name in ("one", "two")]
    assert set(training["validation"]["sets"]) == {"one", "two"}


def test_two_processes_give_the_weights_of_one_and_one_can_resume_their_run(recipe, tmp_path):
    """The recipe sets no size for a step, so under torchrun that is one episode for each process."""
    options = [recipe, "--device", "cpu", "--episodes", 8]
    train(*options, "--set", "training.episodes_per_step=2", "--out", tmp_path / "one")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone"]
    done = subprocess.run(
        [*torchrun, "--local-addr=127.0.0.1", "-m", "fewshot_mobile", "train", *map(str, options), "--out", "two"],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Saved") == 1
    for episodes in (8, 12):
        for name in ("one", "two") if episodes == 12 else ():
            train("--out", tmp_path / name, "--resume", "--episodes", episodes)
        one, two = (load_file(tmp_path / name / "checkpoint.safetensors") for name in ("one", "two"))
        assert one["model/film_generator.output"].abs().max() > 1e-3
        torch.testing.assert_close(one, two, atol=2e-4, rtol=1e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_training_on_cuda_lowers_the_loss(recipe, tmp_path):
    assert fsm("train", recipe, *EPISODES, "--device", "cuda", "--out", tmp_path)[0] == 0
    validation = records(tmp_path, "validation")
    assert validation[-1]["loss"] < 0.7 * validation[0]["loss"]
