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
    if settings.regulariser == "kl":
        gap = informed.divergence(posterior).mean()
    else:
        gap = _sampled_gap(head, informed, posterior)
    weight = beta(settings, progress)
    return loss + weight * gap, figures | {"beta": weight}


def _sampled_gap(head: PosteriorHead, informed: Gaussian, posterior: Gaussian) -> Tensor:
    """The MMD, in the posterior's own deviations.

    In the weights' units, a collapsed posterior would be close to any other, and so would cost nothing.
    With a kernel as wide as the samples' median distance, the variance of an unused weight would grow without end.
    """
    deviation = (posterior.log_variance / 2).exp()
    first, second = (each.sample(head.noise(*deviation.shape, like=deviation)) for each in (informed, posterior))
    return mmd((first / deviation).transpose(0, 1), (second / deviation).transpose(0, 1)).mean()


def joint_likelihood(log_probabilities: Tensor) -> Tensor:
    """Equation 3.15, for [samples, ..., targets]. Its inner sum is of logarithms, which the thesis leaves unwritten."""
    return log_probabilities.sum(-1).logsumexp(0) - math.log(len(log_probabilities))


def mmd(first: Tensor, second: Tensor) -> Tensor:
    """The squared maximum mean discrepancy of samples [..., samples, size]. The kernel's variance is size / 2.

    Pairs with the same index are left out. With them the estimate would be biased, and would shrink both variances.
    """
    others = 1 - torch.eye(first.shape[-2], device=first.device)

    def kernel(left: Tensor, right: Tensor) -> Tensor:
        values = (-(left[..., :, None, :] - right[..., None, :, :]).square().mean(-1)).exp()
        return (values * others).sum((-2, -1)) / others.sum()

    return kernel(first, first) + kernel(second, second) - 2 * kernel(first, second)


def beta(settings: Objective, progress: float) -> float:
    """Rises from 0 over the share `ramp` of each cycle, and then stays. A monotonic schedule is one cycle."""
    if settings.annealing == "constant":
        return settings.beta
    cycles = settings.cycles if settings.annealing == "cyclical" else 1
    return settings.beta * min(progress * cycles % 1 / settings.ramp, 1)
