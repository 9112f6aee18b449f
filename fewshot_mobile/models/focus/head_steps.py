"""The focus head in blocks of a fixed size and in float32: the arithmetic of the graphs of `head:graph`.

Step numbers are those of docs/specifications/heads.md, and `head_graphs.py` says what each tensor holds.
`counts` is zero for "none of these" and for padding.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor

from fewshot_mobile.models.layers.pooling import cell_centres
from fewshot_mobile.runtime.heads import focus as spec

FARTHEST = 2.0
"""Past any distance. Nearness is this less the distance, so the zeros that a tensor starts from mean "nothing yet"."""

Outputs = dict[str, Tensor]


class Steps:
    """Each public method is a graph. Its parameters are the graph's inputs, and the settings become its constants."""

    def __init__(self, settings: Mapping[str, float], cells: int, block: int, device: torch.device) -> None:
        side = math.isqrt(cells)
        self._setting = settings
        self._centres = cell_centres((side, side)).to(device)
        self._prior = -settings["centre"] * ((self._centres - 0.5) ** 2).sum(1)
        self._identity = torch.eye(block, device=device)
        self._ones = torch.ones(block, device=device)
        self._rules = torch.tensor(
            [[settings[f"{rule}_{name}"] for name in spec.EVIDENCE] for rule in ("match", "few")], device=device
        )

    def survey(
        self, whole: Tensor, local: Tensor, saliency: Tensor, counts: Tensor, cell_sum: Tensor, photos: Tensor
    ) -> Outputs:
        """Step 1."""
        is_object = counts.clamp_max(1.0)
        pooled = _pool(local, saliency + self._prior)
        return {
            "pooled": pooled,
            "pooled_means": pooled / _shots(counts),
            "whole_sums": _unit(whole),
            "cell_sum": cell_sum + is_object[None] @ local.mean(1),
            "photos": photos + is_object.sum(0, keepdim=True),
        }

    def focus(
        self,
        local: Tensor,
        saliency: Tensor,
        pooled: Tensor,
        pooled_means: Tensor,
        counts: Tensor,
        cell_sum: Tensor,
        photos: Tensor,
        objects: Tensor,
    ) -> Outputs:
        """One round of step 2. A photo with no peers keeps its first look."""
        peers = (counts[:, None] - 1).relu()
        sharpness = self._setting["teach_focus"] * peers / (peers + self._setting["agreement"])
        mean_of_peers = (pooled_means * _shots(counts) - pooled) / peers.clamp_min(1.0)
        keys = sharpness * _unit(mean_of_peers - self._backdrop(cell_sum, photos, objects))
        pooled = _pool(local, saliency + self._prior + (keys[:, None] @ local.mT)[:, 0])
        return {"pooled": pooled, "pooled_means": pooled / _shots(counts), "local_sums": _unit(pooled)}

    def residuals(
        self, whole: Tensor, pooled: Tensor, whole_sums: Tensor, local_sums: Tensor, counts: Tensor, scatter: Tensor
    ) -> Outputs:
        """The R of step 3. A photo of "none of these" is the mean of its own row, so it adds nothing."""
        of_whole = _unit(whole) - whole_sums / _shots(counts)
        of_local = _unit(pooled) - local_sums / _shots(counts)
        squares = torch.stack([_dot(of_whole, of_whole), _dot(of_local, of_local)])
        return {
            "whole_residuals": of_whole,
            "local_residuals": of_local,
            "local_scatter": squares[1],
            "scatter": scatter + squares.sum(1),
        }

    def sweep(self, each: Tensor, against: Tensor, swept: Tensor) -> Outputs:
        """Over all blocks of a basis B, this sums to `each` B'B."""
        return {"swept": swept + each @ against.T @ against}

    def whiten(
        self,
        whole_residuals: Tensor,
        local_residuals: Tensor,
        swept: Tensor,
        local_discount: Tensor,
        scatter: Tensor,
        photos: Tensor,
    ) -> Outputs:
        """The next rows of step 3's B, by Woodbury's identity: Z = R M so far, L L' = Z R' + ridge I, B = L^-1 Z."""
        whole = whole_residuals - swept
        local = local_residuals - local_residuals @ local_discount
        means = scatter / photos
        ridges = [means[0] * self._setting["whole_ridge"], means[1] * self._setting["local_ridge"]]
        grams = torch.stack([whole @ whole_residuals.T, local @ local_residuals.T])
        grams = grams + (torch.stack(ridges)[:, None, None] + spec.RIDGE_FLOOR) * self._identity
        roots = inverse_root(grams, self._identity)
        local_basis = roots[1] @ local
        return {"whole_basis": roots[0] @ whole, "local_discount": local_discount + local_basis.T @ local_basis}

    def rows(
        self,
        whole_sums: Tensor,
        local_sums: Tensor,
        pooled_means: Tensor,
        local_scatter: Tensor,
        counts: Tensor,
        swept: Tensor,
        local_discount: Tensor,
        cell_sum: Tensor,
        photos: Tensor,
        objects: Tensor,
    ) -> Outputs:
        """The end of steps 2 and 3. Weights do not depend on the length of a mean, so its sum serves."""
        shots = counts.clamp_min(1.0)
        return {
            "templates": _unit(pooled_means - self._backdrop(cell_sum, photos, objects)),
            "whole_weights": _weights(whole_sums, swept),
            "local_weights": _weights(local_sums, local_sums @ local_discount),
            "spread": ((local_scatter + spec.SPREAD_PRIOR) / shots + spec.SPREAD_FLOOR).log(),
            "is_none": 1 - counts.clamp_max(1.0),
        }

    def length(self, asked_whole: Tensor, whole_basis: Tensor, discounted: Tensor) -> Outputs:
        along = asked_whole @ whole_basis.T
        return {"discounted": discounted + _dot(along, along)}

    def compare(
        self,
        asked_whole: Tensor,
        asked_local: Tensor,
        asked_saliency: Tensor,
        asked_balance: Tensor,
        discounted: Tensor,
        local_discount: Tensor,
        templates: Tensor,
        whole_weights: Tensor,
        local_weights: Tensor,
        counts: Tensor,
        is_none: Tensor,
        photos: Tensor,
        objects: Tensor,
        nearest: Tensor,
        nearest_none: Tensor,
        nearness_sum: Tensor,
        softmax_sum: Tensor,
    ) -> Outputs:
        """Steps 4, 5 and 7, and the running values that step 6 needs of all the rows."""
        cells = asked_local[0]
        similarity = templates @ cells.T
        attention = (self._setting["ask_focus"] * similarity + asked_saliency).softmax(1)
        pooled = attention @ cells
        whole = _log_distance(asked_whole, whole_weights, discounted)
        local = _log_distance(pooled, local_weights, _dot(pooled @ local_discount, pooled))
        shots = counts.clamp_min(1.0)
        unevenness = self._setting["unevenness"] * ((shots + 1) / shots).log()
        nearness = FARTHEST - (local + asked_balance[0] * (whole - local) - unevenness)

        is_object = counts.clamp_max(1.0)
        of_objects = nearness * is_object
        now_nearest = _largest_three(torch.cat([nearest, of_objects]))
        temperature = self._temperature(photos, objects)
        rescaled = softmax_sum * (temperature * (nearest[:1] - now_nearest[:1])).exp()
        weights = is_object * (temperature * (of_objects - now_nearest[:1])).exp()
        return {
            "whole_distance": whole,
            "local_distance": local,
            "peak": _dot(attention, similarity),
            "nearness": nearness,
            "boxes": self._boxes(similarity),
            "nearest": now_nearest,
            "nearest_none": torch.maximum(nearest_none, (nearness * is_none).amax(0, keepdim=True)),
            "nearness_sum": nearness_sum + of_objects.sum(0, keepdim=True),
            "softmax_sum": rescaled + weights.sum(0, keepdim=True),
        }

    def decide(
        self,
        whole_distance: Tensor,
        local_distance: Tensor,
        peak: Tensor,
        nearness: Tensor,
        spread: Tensor,
        counts: Tensor,
        photos: Tensor,
        objects: Tensor,
        nearest: Tensor,
        nearest_none: Tensor,
        nearness_sum: Tensor,
        softmax_sum: Tensor,
    ) -> Outputs:
        """Step 5's probabilities, and step 6."""
        first, second, third = nearest[:1], nearest[1:2], nearest[2:]
        the_other = first + second - nearness
        second_other = second + third - torch.minimum(torch.maximum(nearness, third), second)
        has_rival = (objects - 1).clamp_max(1.0)
        ones = self._ones
        named = {
            "bias": ones,
            "whole": whole_distance,
            "local": local_distance,
            "peak": peak,
            "lead": has_rival * (nearness - second).relu(),
            "rival": has_rival * (nearness - torch.where(objects > 2.5, second_other, the_other)),
            "crowd": (objects * nearness - nearness_sum) / (objects - 1).clamp_min(1.0),
            "spread": spread,
            "scarcity": ones / counts.clamp_min(1.0),
            "objects": ones * objects.log(),
        }
        odds = self._rules @ torch.stack([named[name] for name in spec.EVIDENCE])
        kept = torch.where(nearest_none > 0.0, (self._setting["veto"] * (nearness - nearest_none)).sigmoid(), ones)
        logits = self._temperature(photos, objects) * (nearness - first).clamp_max(0.0)
        return {
            "scores": logits.exp() / softmax_sum,
            "match": (odds[0] + odds[1] / objects).sigmoid() * kept,
            "kept": kept,
        }

    def _backdrop(self, cell_sum: Tensor, photos: Tensor, objects: Tensor) -> Tensor:
        return cell_sum / photos * (self._setting["contrast"] * objects / (objects + 1))

    def _temperature(self, photos: Tensor, objects: Tensor) -> Tensor:
        return self._setting["temperature"] * photos / (photos + self._setting["caution"] * objects)

    def _boxes(self, similarity: Tensor) -> Tensor:
        top = similarity.amax(1, keepdim=True).clamp_min(1e-6)
        mass = (similarity / top - self._setting["box_threshold"]).relu().sqrt() + 1e-6
        mass = mass / mass.sum(1, keepdim=True)
        middle = mass @ self._centres
        variance = (mass @ (self._centres * self._centres) - middle * middle).relu()
        half = (3 * variance + 0.25 / len(self._centres)).sqrt()
        low = (middle - half).relu()
        return torch.cat([low, (middle + half).clamp_max(1.0) - low], 1)


def inverse_root(grams: Tensor, identity: Tensor) -> Tensor:
    """L^-1, where L L' is each of `grams`. Core ML has no inverse, so this is Gaussian elimination, unrolled."""
    size = len(identity)
    rest = torch.cat([grams, identity.expand(grams.shape)], 2)
    rows = []
    for pivot in range(size):
        row = rest[:, pivot : pivot + 1]
        rows.append(row * row[:, :, pivot : pivot + 1].rsqrt())
        rest = rest - rows[-1][:, :, :size].mT * rows[-1]
    return torch.cat(rows, 1)[:, :, size:]


def _largest_three(values: Tensor) -> Tensor:
    """Of values that are not negative, with ties counted. The k-th largest is the largest that k of them reach."""
    reaching = (values >= values[:, None]).float().sum(1)
    return torch.stack([values * (reaching - rank).clamp(0.0, 1.0) for rank in range(3)]).amax(1)


def _shots(counts: Tensor) -> Tensor:
    """[block, 1]. The row of a photo of "none of these" has that one photo."""
    return counts[:, None].clamp_min(1.0)


def _pool(local: Tensor, logits: Tensor) -> Tensor:
    return (logits.softmax(1)[:, None] @ local)[:, 0]


def _dot(rows: Tensor, others: Tensor) -> Tensor:
    return (rows * others).sum(1)


def _unit(rows: Tensor) -> Tensor:
    return rows / _dot(rows, rows)[:, None].clamp_min(spec.TINY).sqrt()


def _weights(sums: Tensor, discount: Tensor) -> Tensor:
    weights = sums - discount
    return weights / _dot(weights, sums)[:, None].clamp_min(spec.TINY).sqrt()


def _log_distance(queries: Tensor, weights: Tensor, discounted: Tensor) -> Tensor:
    length = (_dot(queries, queries) - discounted).clamp_min(spec.TINY).sqrt()
    return ((1 - _dot(queries, weights) / length).relu() + spec.DISTANCE_FLOOR).log()
