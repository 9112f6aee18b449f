import math

import pytest
import torch
from torch.distributions import Normal, kl_divergence

from fewshot_mobile.models.layers.gaussian import Gaussian
from fewshot_mobile.models.research.classifier import Adaptation
from fewshot_mobile.models.research.heads import Context
from fewshot_mobile.models.research.posteriors import VariationalHead, VersaHead
from fewshot_mobile.training.recipe import Objective
from fewshot_mobile.training.research import toy_gaussian
from fewshot_mobile.training.research.ml_pip import beta, joint_likelihood, mmd, posterior_objective
from tests.research.models import LABELS

POSTERIOR = Gaussian(torch.tensor([[1.0, 0.0, 0.5], [-1.0, 2.0, 0.0]]), torch.tensor([[0.0, -1, -2], [-1.0, 0, 0]]))
FEATURES = torch.tensor([[1.0, 2.0], [1.0, 2.0]])


def test_the_divergence_is_pytorchs():
    normal = Normal(POSTERIOR.mean, (POSTERIOR.log_variance / 2).exp())
    other = Gaussian(*(part.flip(0) for part in POSTERIOR))
    torch.testing.assert_close(POSTERIOR.divergence(), kl_divergence(normal, Normal(0, 1)))
    torch.testing.assert_close(
        POSTERIOR.divergence(other), kl_divergence(normal, Normal(normal.loc.flip(0), normal.scale.flip(0)))
    )


@pytest.mark.parametrize("jointly", [False, True])
def test_local_reparameterisation_gives_the_logits_that_sampled_weights_give(jointly):
    torch.manual_seed(0)
    logits = VersaHead(2, samples=20_000).train().sampled_logits(POSTERIOR, FEATURES, jointly)
    variances = [1 + 4 / math.e + math.e**-2, 1 / math.e + 4 + 1]
    assert logits[:, 0].mean(0).tolist() == pytest.approx([1.5, 3], abs=0.06)
    assert logits[:, 0].var(0).tolist() == pytest.approx(variances, rel=0.05)
    assert torch.allclose(logits[:, 0], logits[:, 1]) == jointly


def test_the_discrepancy_is_what_samples_give():
    torch.manual_seed(0)
    other = Gaussian(POSTERIOR.mean.flip(1), POSTERIOR.log_variance.flip(0))

    def kernel(*pair):
        left, right = (each.sample(torch.randn(50_000, 2, 3)) for each in pair)
        return (-((left - right) ** 2) / (2 * other.log_variance.exp())).exp().mean(0)

    sampled = kernel(POSTERIOR, POSTERIOR) + kernel(other, other) - 2 * kernel(POSTERIOR, other)
    torch.testing.assert_close(mmd(POSTERIOR, other), sampled, atol=0.015, rtol=0)
    torch.testing.assert_close(mmd(other, other), torch.zeros(2, 3))


def test_the_objectives_have_their_worked_values():
    probabilities = torch.tensor([[0.9, 0.2], [0.1, 0.6]])
    assert float(joint_likelihood(probabilities.log())) == pytest.approx(math.log((0.18 + 0.06) / 2))
    head = VersaHead(2, samples=3).eval()
    each = head.sampled_logits(POSTERIOR, FEATURES).softmax(2)
    torch.testing.assert_close(head.logits(POSTERIOR, FEATURES).exp(), each.mean(0))
    bound = (each[:, :, 1].log().mean(0).sum() - POSTERIOR.divergence().sum()) / 2
    torch.testing.assert_close(head.evidence_bound(POSTERIOR, FEATURES, torch.tensor([1, 1])), bound)


@pytest.mark.parametrize(
    ("annealing", "values"),
    [("constant", [2, 2, 2, 2]), ("monotonic", [0, 0.25, 0.8, 1]), ("cyclical", [0, 1, 2, 0])],
)
def test_beta_follows_its_schedule(annealing, values):
    assert [beta(Objective(annealing=annealing, beta=2), share) for share in (0, 1 / 16, 0.2, 0.25)] == values


@pytest.mark.parametrize("regulariser", ["kl", "mmd"])
def test_the_regulariser_sees_the_targets_images_and_not_their_labels(regulariser):
    torch.manual_seed(0)
    head, context = VersaHead(8, samples=4).eval(), Context.of(torch.rand(6, 8), LABELS)
    adaptation = Adaptation(None, context, head.fit(context))

    def term(features, labels):
        given = head, adaptation, features, torch.tensor(labels), head.logits(adaptation.head, features)
        with_it, without = (Objective(regulariser=each, annealing="constant") for each in (regulariser, "none"))
        return (posterior_objective(*given, with_it, 0)[0] - posterior_objective(*given, without, 0)[0]).item()

    features = torch.rand(3, 8)
    assert term(features, [0, 1, 2]) == pytest.approx(term(features, [2, 2, 0]), abs=1e-5)
    assert term(5 * features, [0, 1, 2]) > term(features, [0, 1, 2]) > 0


@pytest.mark.parametrize("regulariser", ["kl", "mmd"])
def test_the_regulariser_widens_a_posterior_that_is_too_narrow(regulariser):
    torch.manual_seed(0)
    head, context = VersaHead(8, samples=10), Context.of(torch.rand(6, 8), LABELS)
    features = torch.rand(9, 8)

    def slope(name):
        torch.manual_seed(1)
        adaptation = Adaptation(None, context, head.fit(context))
        given = head, adaptation, features, torch.arange(9) % 3, head.logits(adaptation.head, features)
        objective, _ = posterior_objective(*given, Objective(regulariser=name, annealing="constant"), 0)
        return float(torch.autograd.grad(objective, head.log_variance.bias)[0].sum())

    assert slope(regulariser) - slope("none") < -0.05


def test_non_amortized_inference_fits_its_context():
    features, head = 5 * torch.eye(3)[LABELS], VariationalHead(10, (1, 30), 0.1).eval()
    with torch.no_grad():
        assert torch.equal(head.logits(head.fit(Context.of(features, LABELS)), features).argmax(1), LABELS)


@pytest.mark.slow
@pytest.mark.parametrize(("shots", "jointly", "tasks"), [(5, False, 250), (10, True, 250), (10, False, 10_000)])
def test_the_toy_experiment_recovers_the_exact_posterior(shots, jointly, tasks):
    """Equation 3.5 sees the posterior's variance only beside the noise's, which at ten shots takes many tasks."""
    context = toy_gaussian.draw_tasks(1000, shots, torch.Generator().manual_seed(1))

    def divergence(parameters):
        return toy_gaussian.exact_posterior(context).divergence(toy_gaussian.amortized_posterior(parameters, context))

    assert divergence(torch.zeros(2, 2)).mean() > 0.8
    assert divergence(toy_gaussian.train_inference(shots, jointly, tasks)).mean() < 0.1
