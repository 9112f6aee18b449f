import contextlib
import json
import os
import signal
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from fewshot_mobile import FsmError
from fewshot_mobile.training.checkpoint import read_position
from fewshot_mobile.training.workers import join_workers
from tests.tiny import fsm

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="forks a process that has PyTorch loaded"),
]

SETTINGS = (
    "training.episodes_per_step=2",
    'train=[{set="toys", classes=8, photos=5}]',
    'validation=[{set="toys", classes=4, photos=4}]',
)
# Two workers, forked so that they share the slow imports. The second kills itself after its sixth step, which is the
# same moment on any machine.
WORKERS = """
import itertools, os, signal
import matplotlib.figure, timm, torch._dynamo
from torch.optim.optimizer import register_optimizer_step_post_hook
from fewshot_mobile.cli.main import main

def start(rank):
    if process := os.fork():
        return process
    os.environ["RANK"] = os.environ["LOCAL_RANK"] = str(rank)
    steps = itertools.count(1)
    register_optimizer_step_post_hook(lambda *_: rank and next(steps) == 6 and os.kill(os.getpid(), signal.SIGKILL))
    raise SystemExit(main())

print(*(os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]) for process in [start(0), start(1)]))
"""


@contextlib.contextmanager
def meeting_place():
    """What torchrun gives two workers: a store to find each other in, and the variables that point at it."""
    listener = socket.create_server(("127.0.0.1", 0))
    address, port = listener.getsockname()
    store = torch.distributed.TCPStore(
        address, port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
    )
    yield {
        "MASTER_ADDR": address,
        "MASTER_PORT": str(store.port),
        "TORCHELASTIC_USE_AGENT_STORE": "True",
        "WORLD_SIZE": "2",
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
    }


def logged_episodes(folder):
    records = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [record["episodes"] for record in records if record["kind"] == "train"]


def test_a_killed_worker_loses_only_the_steps_since_the_last_checkpoint(recipe, tmp_path):
    command = ["train", str(recipe), "--device", "cpu", "--episodes", "16", *(f"--set={each}" for each in SETTINGS)]
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    status, _, errors = fsm(*command, "--out", whole)
    assert status == 0, errors

    with meeting_place() as variables:
        program = [sys.executable, "-c", WORKERS, *command, "--out", broken]
        done = subprocess.run(program, env=os.environ | variables, capture_output=True, text=True)
    leader, killed = map(int, done.stdout.split())
    assert killed == -signal.SIGKILL, done.stderr
    assert leader != 0

    # There is a checkpoint at the validation half-way, and on a slow machine there may be a later one.
    assert 8 <= read_position(broken).episodes <= 12
    assert not (broken / "weights.safetensors").exists()
    status, _, errors = fsm("train", "--device", "cpu", "--out", broken, "--resume")
    assert status == 0, errors
    assert logged_episodes(broken) == logged_episodes(whole) == list(range(1, 17))
    expected, resumed = (load_file(folder / "checkpoint.safetensors") for folder in (whole, broken))
    assert expected["model/film_generator.output"].abs().max() > 1e-3
    torch.testing.assert_close(resumed, expected, atol=2e-4, rtol=1e-3)


@pytest.fixture
def backends(monkeypatch):
    """As the second of two processes. It gains the backend of each group that is joined."""
    joined = []
    for name, value in {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(torch.distributed, "init_process_group", lambda backend, timeout: joined.append(backend))
    for name in ("get_rank", "get_world_size", "destroy_process_group"):
        monkeypatch.setattr(torch.distributed, name, lambda: 1)
    return joined


def test_processes_on_a_mac_use_the_cpu_since_gloo_cannot_send_from_mps(backends):
    with join_workers(torch.device("mps")) as workers:
        assert (workers.device.type, backends) == ("cpu", ["gloo"])


def test_more_processes_than_cuda_devices_are_refused(backends, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(FsmError, match="each of 2 processes needs a CUDA device"), join_workers(torch.device("cuda")):
        pass
    assert not backends
