from typing import get_args

import pytest
import torch
from torch.nn import functional

from fewshot_mobile.models.research.classifier import ResearchClassifier
from fewshot_mobile.models.research.config import AlphaKind, NormKind, ResearchConfig
from fewshot_mobile.models.research.film import Reading, Writing
from fewshot_mobile.models.research.norms import Norm
from tests.research.models import LABELS, answer, build, small_resnet, task

CONTEXT = 1 + 2 * torch.randn(3, 64, 4, 4, generator=torch.Generator().manual_seed(0))
TARGET = 3 * torch.randn(1, 64, 4, 4, generator=torch.Generator().manual_seed(1)) - torch.arange(64)[:, None, None] / 30


def normalised(norm):
    """`TARGET` under the moments of `CONTEXT`."""
    writing = Writing(lambda block, maps: None, torch.ones(1, 3))
    writing.normalise(norm, CONTEXT)
    return Reading(writing.film()).normalise(norm, TARGET)


def moments(maps, axes):
    return maps.mean(axes, keepdim=True), maps.var(axes, keepdim=True, correction=0)


def close(found, wanted):
    torch.testing.assert_close(found, wanted, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("kind", "own"),
    [
        ("tasknorm-i", moments(TARGET, (2, 3))),
        ("tasknorm-l", moments(TARGET, (1, 2, 3))),
        ("tasknorm-r", (0.0, 1.0)),
    ],
)
def test_tasknorm_pools_the_moments_as_equations_5_9_and_5_10_do(kind, own):
    norm = Norm(64, kind, "size").eval()
    norm.scale.data.fill_(0.5)
    norm.offset.data.fill_(-1)
    alpha, (mean, variance) = torch.tensor(0.5 * 3 - 1).sigmoid(), moments(CONTEXT, (0, 2, 3))
    pooled = alpha * mean + (1 - alpha) * own[0]
    spread = alpha * (variance + (mean - pooled) ** 2) + (1 - alpha) * (own[1] + (own[0] - pooled) ** 2)
    close(normalised(norm), (TARGET - pooled) / (spread + 1e-5).sqrt())


def test_metabn_uses_the_context_alone_and_reptile_adds_the_one_target_to_it():
    mean, variance = moments(CONTEXT, (0, 2, 3))
    close(normalised(Norm(64, "metabn", "size")), (TARGET - mean) / (variance + 1e-5).sqrt())
    together = functional.batch_norm(torch.cat([CONTEXT, TARGET]), None, None, training=True)
    close(normalised(Norm(64, "rn", "size")), together[-1:])


@pytest.mark.parametrize(("kind", "groups"), [("ln", 1), ("gn", 32), ("in", 64)])
def test_the_instance_based_norms_are_pytorchs_group_norm(kind, groups):
    close(Norm(64, kind, "size")(CONTEXT), functional.group_norm(CONTEXT, groups))


def test_batch_renormalisation_gives_the_running_moments_result_until_it_is_clipped():
    close(Norm(64, "brn", "size").train()(CONTEXT / 2), CONTEXT / 2)
    clipped = Norm(64, "brn", "size").train()(10 * CONTEXT + 100)
    close(moments(clipped, (0, 2, 3)), (torch.full([1, 64, 1, 1], 5.0), torch.full([1, 64, 1, 1], 9.0)))


@pytest.mark.parametrize("kind", get_args(NormKind))
def test_only_the_norms_with_running_moments_learn_them_and_only_in_meta_training(kind):
    for training in (False, True):
        norm = Norm(64, kind, "size").train(training)
        normalised(norm) if norm.reads_context else norm(CONTEXT)
        learns = training and kind in ("cbn", "brn", "tasknorm-r")
        close(norm.running_mean, 0.1 * learns * CONTEXT.mean((0, 2, 3)))


@pytest.mark.parametrize("alpha", get_args(AlphaKind))
def test_alpha_has_the_four_forms_of_section_5_5_4(alpha):
    norm = Norm(64, "tasknorm-i", alpha)
    for parameter in (norm.offset, norm.scale):
        if parameter is not None:
            parameter.data.fill_(0.2)
    few, many = (norm.alpha(torch.tensor([[size]])) for size in (1.0, 9.0))
    assert few.numel() == (64 if alpha.endswith("channels") else 1)
    assert bool((many > few).all()) == alpha.startswith("size")


@pytest.mark.parametrize(
    ("backbone", "norm", "alpha"),
    [
        ("small", "tasknorm-i", 0.95),
        ("small", "tasknorm-l", 0.95),
        ("small", "tasknorm-r", 0.5),
        ("conv4", "tasknorm-i", 0.5),
    ],
)
def test_a_pretrained_network_starts_with_little_of_a_photos_own_moments(backbone, norm, alpha):
    model = ResearchClassifier(ResearchConfig(backbone, train_backbone=True, norm=norm), small_resnet())
    norms = [each for each in model.modules() if isinstance(each, Norm)]
    assert {round(each.alpha(torch.ones(1, 1)).item(), 2) for each in norms} == {alpha}


@pytest.mark.parametrize("norm", get_args(NormKind))
@torch.no_grad()
def test_only_transductive_batch_norm_answers_a_target_alone_otherwise_than_in_a_batch(norm):
    model, (context, targets) = build(norm=norm, adapter="none", head="prototypes"), task(64)
    together, alone = answer(model, context, LABELS, targets), answer(model, context, LABELS, targets[:1])
    assert torch.allclose(together[:1], alone, atol=1e-3, rtol=1e-3) == (norm != "tbn")
