import copy
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from fewshot_mobile.bench.batched_bundle import BatchedBundle
from fewshot_mobile.bench.replayed_bundle import ReplayedBundle
from fewshot_mobile.bench.tasks import Tasks, episodes_in_turn
from fewshot_mobile.bench.torch_methods import cuda_graph_methods, torch_methods
from fewshot_mobile.data.toys import toy_set
from fewshot_mobile.models.namer.config import NamerConfig
from fewshot_mobile.models.namer.model import NamerModel
from fewshot_mobile.runtime.learning.learner import Learner
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet
from tests.tiny import grown

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture
def model(tiny_model):
    return grown(tiny_model, NamerModel, NamerConfig).to("cuda" if torch.cuda.is_available() else "cpu")


@pytest.fixture
def graphs_pretended_without_cuda(monkeypatch):
    """A replay then does the recorded work again, on the tensors and the model that it was recorded with."""

    def record(work, rehearsal, pool):
        outputs = []
        return SimpleNamespace(replay=lambda: outputs.__setitem__(slice(None), work())), outputs

    if not torch.cuda.is_available():
        monkeypatch.setattr("fewshot_mobile.bench.replayed_bundle.record", record)
        monkeypatch.setattr(torch.cuda, "graph_pool_handle", object)
        monkeypatch.setattr(torch.cuda, "device", nullcontext)


def tasks_of_two_sizes(model):
    tests = [toy_set().only("test")]
    return Tasks([*episodes_in_turn(tests, 3, 2, 5, 2), *episodes_in_turn(tests, 4, 1, 5, 1)], model, rooms=())


@needs_cuda
def test_a_replay_learns_each_new_task_as_launched_kernels_do(model):
    launched = {method.title: method for method in torch_methods(model, [3])}
    replayed = cuda_graph_methods(model, [3])
    for task in tasks_of_two_sizes(model):
        answers = {}
        for method in replayed:
            answers[method.title] = method(task.photos, task.labels)(task.asked)
            expected = launched[method.title](task.photos, task.labels)(task.asked)
            np.testing.assert_allclose(answers[method.title], expected, atol=0.03, err_msg=method.title)
        assert np.abs(answers["FiLM in every layer"] - answers["whole network"]).max() > 1e-4
        assert answers.keys() == launched.keys() - {"easyfsl SimpleShot"}


@pytest.mark.usefixtures("graphs_pretended_without_cuda")
def test_replayed_calls_follow_each_new_task_and_each_tuned_model(model):
    tuned = copy.deepcopy(model)
    next(tuned.trunk.backbone.parameters()).data.neg_()
    bundles = ReplayedBundle(model), BatchedBundle(model)
    for task in tasks_of_two_sizes(model):
        taught = TeachingSet.of_images(task.photos.images, task.labels)
        views = []
        for each in (model, tuned):
            replayed, launched = (Learner(bundle.on(each)).finder_state(taught)["views"] for bundle in bundles)
            np.testing.assert_allclose(replayed, launched, atol=0.01)
            views.append(replayed)
        assert np.abs(views[0] - views[1]).max() > 0.03
