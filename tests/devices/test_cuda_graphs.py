import numpy as np
import pytest
import torch

from fewshot_mobile.bench.tasks import Tasks, episodes_in_turn
from fewshot_mobile.bench.torch_methods import cuda_graph_methods, torch_methods
from fewshot_mobile.data.toys import toy_set
from fewshot_mobile.models.store import load_model


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_replay_learns_each_new_task_as_launched_kernels_do(tiny_model):
    model = load_model(tiny_model).model.cuda()
    launched = {method.name: method for method in torch_methods(model, [3])}
    replayed = cuda_graph_methods(model, [3])
    tests = [toy_set().only("test")]
    episodes = [*episodes_in_turn(tests, 3, 2, 5, 2), *episodes_in_turn(tests, 4, 1, 5, 1)]
    for task in Tasks(episodes, model, rooms=()):
        answers = {}
        for method in replayed:
            answers[method.name] = method(task.photos, task.labels)(task.asked)
            expected = launched[method.name](task.photos, task.labels)(task.asked)
            np.testing.assert_allclose(answers[method.name], expected, atol=0.03, err_msg=method.name)
        assert np.abs(answers["FiLM in every layer"] - answers["whole network"]).max() > 1e-4
