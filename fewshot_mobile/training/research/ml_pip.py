"""The objectives of the heads that infer a posterior: ML-PIP, variational inference, and meta cyclical annealing."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from fewshot_mobile.models.config import Objective
from fewshot_mobile.models.layers.gaussian import Gaussian
from fewshot_mobile.models.research.posteriors import PosteriorHead
from fewshot_mobile.models.research.values import Adaptation


def posterior_objective(
    head: PosteriorHead,
    adaptation: Adaptation,
    features: Tensor,
    labels: Tensor,
    predictive: Tensor,
    settings: Objective,
    progress: float,
) -> tuple[Tensor, dict[str, float]]:
    """For the targets' `features`, `labels` and log `predictive` distribution. Also gives figures for the log."""
    posterior: Gaussian = adaptation.head
    everything = torch.cat([adaptation.context.features, features])
    members = functional.one_hot(adaptation.context.labels).T.float()
    match settings.likelihood:
        case "predictive":  # Equation 3.5
            loss = functional.nll_loss(predictive, labels)
        case "joint":
            sampled = head.sampled_logits(posterior, features, jointly=True)
            loss = -joint_likelihood(sampled.log_softmax(2)[:, range(len(labels)), labels]) / len(labels)
        case "elbo":  # Variational inference makes no difference between context and targets.
            all_labels = torch.cat([adaptation.context.labels, labels])
            given_all = head.posterior(everything, functional.one_hot(all_labels).T.float())
            loss = -head.evidence_bound(given_all, everything, all_labels)
    figures = {"variance": float(posterior.log_variance.detach().exp().mean())}
    if settings.regulariser == "none":
        return loss, figures
    # The targets join each class as far as the context alone predicts that they belong to it.
    informed = head.posterior(everything, torch.cat([members, predictive.detach().exp().T], 1))
    gap = informed.divergence(posterior) if settings.regulariser == "kl" else mmd(informed, posterior)
    weight = beta(settings, progress)
    return loss + weight * gap.mean(), figures | {"beta": weight}


def joint_likelihood(log_probabilities: Tensor) -> Tensor:
    """Equation 3.15, for [samples, ..., targets]. Its inner sum is of logarithms, which the thesis leaves unwritten."""
    return log_probabilities.sum(-1).logsumexp(0) - math.log(len(log_probabilities))


def mmd(first: Gaussian, second: Gaussian) -> Tensor:
    """The squared maximum mean discrepancy of each value, exactly. The Gaussian kernel has `second`'s variance.

    Under a kernel of fixed width, a posterior that has collapsed would have no reason to widen.
    Under one kernel for all the values, the variance of an unused weight grows without end.
    """
    ratio = (first.log_variance - second.log_variance).exp()
    gap = (first.mean - second.mean).square() * (-second.log_variance).exp()
    within = (1 + 2 * ratio).rsqrt() + 3**-0.5
    between = (2 + ratio).rsqrt() * (-gap / (4 + 2 * ratio)).exp()
    discrepancy: Tensor = within - 2 * between
    return discrepancy


def beta(settings: Objective, progress: float) -> float:
    """Rises from 0 over the share `ramp` of each cycle, and then stays. A monotonic schedule is one cycle."""
    if settings.annealing == "constant":
        return settings.beta
    cycles = settings.cycles if settings.annealing == "cyclical" else 1
    return settings.beta * min(progress * cycles % 1 / settings.ramp, 1)
