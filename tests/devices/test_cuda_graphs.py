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

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture
def model(tiny_model):
    return grown(tiny_model, NamerModel, NamerConfig).cuda()


def tasks_of_two_sizes(model):
    tests = [toy_set().only("test")]
    return Tasks([*episodes_in_turn(tests, 3, 2, 5, 2), *episodes_in_turn(tests, 4, 1, 5, 1)], model, rooms=())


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


def test_replayed_calls_give_the_finder_the_views_of_each_new_task(model):
    bundles = ReplayedBundle(model), BatchedBundle(model)
    for task in tasks_of_two_sizes(model):
        taught = TeachingSet.of_images(task.photos.images, task.labels)
        replayed, launched = (Learner(bundle).finder_state(taught) for bundle in bundles)
        for name, value in launched.items():
            np.testing.assert_allclose(replayed[name], value, atol=0.01, err_msg=name)
