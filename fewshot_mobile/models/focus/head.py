"""The focus head in PyTorch, differentiable so that its settings are meta-learned.

It is the twin of `runtime/heads/focus.py`, batched over target photos.
Step numbers are those of docs/specifications/heads.md.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_mobile.models.focus.features import Features
from fewshot_mobile.models.layers.pooling import cell_centres
from fewshot_mobile.models.layers.whitening import woodbury_basis
from fewshot_mobile.runtime.heads import focus as spec

LEARNED = {
    "teach_focus": 14.0,
    "ask_focus": 10.0,
    "centre": 7.0,
    "contrast": 1.0,
    "agreement": 1.0,
    "whole_ridge": 0.4,
    "local_ridge": 0.4,
    "unevenness": 0.4,
    "temperature": 14.0,
    "caution": 0.5,
}
"""Settings that meta-training learns, with their starting values."""
RULE_TERMS = [f"{rule}_{term}" for rule in ("match", "few") for term in spec.EVIDENCE]
"""The name of each weight of `rule`, and so of each column of a comparison's evidence."""


@dataclass(frozen=True)
class HeadState:
    counts: Tensor
    spread: Tensor
    templates: Tensor
    views: dict[str, tuple[Tensor, Tensor]]  # For `whole` and `local`: the basis and the weights.


@dataclass(frozen=True)
class Comparison:
    """Target photos against objects."""

    logits: Tensor  # [photos, objects]
    evidence: Tensor  # [photos, objects, 2 * evidence]: the terms that `match_*` and `few_*` weigh.
    kept: Tensor  # [photos, objects]: what "none of these" photos leave of the match.
    similarity: Tensor  # [photos, objects, L]


class FocusHead(nn.Module):
    rule: Tensor
    box_threshold: Tensor
    veto = 12.0

    def __init__(self, attend: bool) -> None:
        super().__init__()
        self.attend = attend
        self.log_settings = nn.Parameter(torch.tensor(list(LEARNED.values())).log())
        # Calibration replaces this rule. Until then a photo matches when it is near in the local view.
        rule = torch.zeros(len(RULE_TERMS))
        rule[RULE_TERMS.index("match_bias")] = -3
        rule[RULE_TERMS.index("match_local")] = -3
        self.register_buffer("rule", rule)
        self.register_buffer("box_threshold", torch.tensor(0.25))

    def settings(self) -> dict[str, float]:
        """The settings as a bundle's manifest gives them."""
        settings = {name: float(value.detach()) for name, value in self._learned().items()}
        settings["veto"] = self.veto
        settings["box_threshold"] = float(self.box_threshold)
        return settings | dict(zip(RULE_TERMS, self.rule.tolist(), strict=True))

    def fit(self, features: Features, labels: Tensor) -> HeadState:
        """Steps 1 to 3. `labels` is [photos], with -1 for "none of these"."""
        taught = features
        others = features.select(labels == spec.NONE)
        if len(others.whole):
            taught = features.select(labels != spec.NONE)
            labels = labels[labels != spec.NONE]
        return self.fit_sorted(taught, labels, int(labels.max()) + 1, others)

    def fit_sorted(self, taught: Features, labels: Tensor, objects: int, others: Features) -> HeadState:
        """As `fit`, with "none of these" set apart. No shape depends on a value, so a CUDA graph can hold it."""
        setting = self._learned()
        members = functional.one_hot(labels, objects).T.float()
        counts = members.sum(1)
        averaging = members / counts[:, None]

        centres = _centres(taught.local.shape[1], labels.device)
        prior = -setting["centre"] * ((centres - 0.5) ** 2).sum(1)
        backdrop = taught.local.mean((0, 1)) * setting["contrast"] * len(counts) / (len(counts) + 1)
        peers = counts[labels, None] - 1
        sharpness = setting["teach_focus"] * peers / (peers + setting["agreement"])
        pooled = _pool(taught, prior)
        for _ in range(spec.ROUNDS):
            keys = sharpness * _unit(((members @ pooled)[labels] - pooled) / peers.clamp_min(1) - backdrop)
            pooled = _pool(taught, prior + (taught.local @ keys[..., None])[..., 0])

        others_pooled = _pool(others, prior)
        templates = _unit(torch.cat([averaging @ pooled, others_pooled]) - backdrop)
        views = {}
        scatter = {}
        for view, photos, extra in (("whole", taught.whole, others.whole), ("local", pooled, others_pooled)):
            rows = _unit(photos)
            residuals = rows - (averaging @ rows)[labels]
            basis = woodbury_basis(residuals, spec.RIDGE_FLOOR, setting[f"{view}_ridge"])
            means = _unit(torch.cat([averaging @ rows, extra]))
            weights = means - means @ basis.T @ basis
            views[view] = basis, weights / (weights * means).sum(1, keepdim=True).clamp_min(spec.TINY).sqrt()
            scatter[view] = averaging @ (residuals**2).sum(1)
        spread = (scatter["local"] + spec.SPREAD_PRIOR / counts + spec.SPREAD_FLOOR).log()
        return HeadState(counts, spread, templates, views)

    def compare(self, state: HeadState, features: Features) -> Comparison:
        """Steps 4 to 6. Each photo is scored on its own."""
        setting = self._learned()
        counts = state.counts
        objects = len(counts)
        similarity = (features.local @ state.templates.T).mT
        attention = (setting["ask_focus"] * similarity + features.saliency[:, None]).softmax(-1)
        whole = _log_distance(features.whole[:, None], *state.views["whole"])
        local = _log_distance(attention @ features.local, *state.views["local"])
        row_counts = functional.pad(counts, (0, len(state.templates) - objects), value=1)
        distance = torch.lerp(local, whole, features.balance) - setting["unevenness"] * (1 / row_counts).log1p()
        distance, to_none = distance[:, :objects], distance[:, objects:]

        ones = torch.ones_like(distance)
        named = {
            "bias": ones,
            "whole": whole[:, :objects],
            "local": local[:, :objects],
            "peak": (attention * similarity).sum(-1)[:, :objects],
            "lead": (distance.topk(min(objects, 2), largest=False).values[:, -1:] - distance).relu(),
            "rival": _rival(distance) - distance,
            "crowd": (distance.sum(1, keepdim=True) - objects * distance) / max(objects - 1, 1),
            "spread": ones * state.spread,
            "scarcity": ones / counts,
            "objects": ones * math.log(objects),
        }
        evidence = torch.stack([named[name] for name in spec.EVIDENCE], -1)
        kept = (self.veto * (to_none.amin(1, keepdim=True) - distance)).sigmoid() if to_none.shape[1] else ones
        logits = -setting["temperature"] * counts.mean() / (counts.mean() + setting["caution"]) * distance
        return Comparison(logits, torch.cat([evidence, evidence / objects], -1), kept, similarity[:, :objects])

    def match(self, comparison: Comparison) -> Tensor:
        return (comparison.evidence @ self.rule).sigmoid() * comparison.kept

    def boxes(self, comparison: Comparison) -> Tensor:
        """Step 7: [photos, objects, 4]."""
        similarity = comparison.similarity
        centres = _centres(similarity.shape[-1], similarity.device)
        top = similarity.amax(-1, keepdim=True).clamp_min(1e-6)
        mass = (similarity / top - self.box_threshold).relu().sqrt() + 1e-6
        mass = mass / mass.sum(-1, keepdim=True)
        middle = mass @ centres
        half = (3 * (mass @ centres**2 - middle**2).relu() + 0.25 / len(centres)).sqrt()
        low = (middle - half).clamp_min(0)
        high = (middle + half).clamp_max(1)
        return torch.cat([low, high - low], -1)

    @torch.no_grad()
    def scale(self, name: str, factor: float) -> None:
        """Multiplies one of the learned settings."""
        self.log_settings[list(LEARNED).index(name)] += math.log(factor)

    def _learned(self) -> dict[str, Tensor]:
        learned = dict(zip(LEARNED, self.log_settings.exp(), strict=True))
        if not self.attend:
            learned |= {name: 0 * learned[name] for name in ("teach_focus", "ask_focus", "centre")}
        return learned


def _pool(photos: Features, logits: Tensor) -> Tensor:
    return ((logits + photos.saliency).softmax(-1)[:, None] @ photos.local)[:, 0]


def _unit(rows: Tensor) -> Tensor:
    return rows / (rows**2).sum(-1, keepdim=True).clamp_min(spec.TINY).sqrt()


def _centres(cells: int, device: torch.device) -> Tensor:
    """This head's grid is square."""
    side = math.isqrt(cells)
    return cell_centres((side, side), device)


def _log_distance(queries: Tensor, basis: Tensor, weights: Tensor) -> Tensor:
    length = ((queries**2).sum(-1) - ((queries @ basis.T) ** 2).sum(-1)).clamp_min(spec.TINY).sqrt()
    return ((1 - (queries * weights).sum(-1) / length).relu() + spec.DISTANCE_FLOOR).log()


def _rival(distance: Tensor) -> Tensor:
    if distance.shape[1] < 3:
        return distance.flip(1)
    _, second, third = distance.topk(3, largest=False).values.split(1, 1)
    return torch.where(distance <= second, third, second)
