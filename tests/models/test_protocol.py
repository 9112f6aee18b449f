"""What holds for every kind of model. A kind that classifies is tested by adding it to `CLASSIFIERS`."""

import subprocess
import sys

import pytest
import torch

from fewshot_mobile.data.toys import ToyPhoto
from fewshot_mobile.models.classifier import Classifier
from fewshot_mobile.models.learners import FixedFilmLearner, PhotoLearner
from fewshot_mobile.models.registry import KINDS
from fewshot_mobile.models.store import load_model
from fewshot_mobile.training.trainer import Trainer
from tests.conftest import ROOT
from tests.export.families import untrained_finder, untrained_namer
from tests.research.models import build

FIXTURES = ROOT / "tests" / "fixtures" / "format1"
CLASSIFIERS = {
    "focus": lambda: load_model(FIXTURES / "model").model,
    "finder": lambda: untrained_finder("resnet").model,
    "namer": lambda: untrained_namer("resnet").model,
    "composed": lambda: build(adapter="film-ar", norm="tasknorm-i", head="mahalanobis"),
}
CONTEXT = [ToyPhoto(toy, view) for toy in range(3) for view in range(2)]
LABELS = [0, 0, 1, 1, 2, 2]
TARGETS = [ToyPhoto(toy, 7) for toy in range(3)]


@pytest.fixture(scope="module", params=CLASSIFIERS)
def learner(request):
    return PhotoLearner(CLASSIFIERS[request.param]())


def assert_same(found, expected):
    torch.testing.assert_close(vars(found), vars(expected), atol=2e-3, rtol=2e-3)


def test_every_kind_has_a_trainer_and_no_classifier_is_left_out():
    assert all(issubclass(kind.trainer_class(), Trainer) for kind in KINDS.values())
    classifying = [
        config for config, kind in KINDS.items() if kind.model and issubclass(kind.model_class(), Classifier)
    ]
    assert {config.__struct_config__.tag for config in classifying} == CLASSIFIERS.keys()


def test_a_recipe_is_read_without_torch():
    script = (
        "import sys; sys.modules['torch'] = None; import fewshot_mobile.training.recipe as r; r.read_recipe('maml')"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_neither_the_contexts_order_nor_the_other_targets_matter(learner):
    together = learner.predict(learner.adapt(CONTEXT, LABELS), TARGETS)
    alone = learner.predict(learner.adapt(CONTEXT[::-1], LABELS[::-1]), TARGETS[1:2])
    assert together.logits.shape == together.match.shape == (3, 3)
    assert_same(alone, type(together)(together.logits[1:2], together.match[1:2]))


def test_fitting_the_head_again_to_the_same_photos_changes_nothing(learner):
    adaptation = learner.adapt(CONTEXT, LABELS)
    fixed = FixedFilmLearner(learner, adaptation, TARGETS + CONTEXT)
    assert_same(fixed.predict(fixed.adapt(CONTEXT, LABELS), TARGETS), learner.predict(adaptation, TARGETS))


def test_every_graph_and_tensor_is_described(learner):
    plan = learner.model.bundle_plan()
    for graph in plan.graphs:
        assert {graph.name, *graph.inputs, *graph.outputs} <= {*plan.descriptions, *graph.descriptions}
