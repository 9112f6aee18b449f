"""The shipped kind of model: it finds, and it names by a closer look."""

from dataclasses import replace

import torch
from torch import Tensor

from fewshot_mobile.models.backbones.hub import Pretrained
from fewshot_mobile.models.finder.bundle import BLOCK_OBJECTS
from fewshot_mobile.models.finder.model import FinderModel
from fewshot_mobile.models.graphs import BundlePlan, GraphPlan
from fewshot_mobile.models.namer.config import NamerConfig
from fewshot_mobile.models.namer.judge import Judge
from fewshot_mobile.runtime.naming.graphs import EVIDENCE, JUDGE

DESCRIPTIONS = {
    JUDGE: "Weighs all that is known of one place in a photo",
    "evidence": "A row for each of the likeliest objects, padded with zeros",
    "logits": "For each row, the logit that it is that object, given that it is one of them",
    "certainty": "For each row, the logit of its match",
}


class NamerModel(FinderModel):
    config: NamerConfig
    optional_parts = ("finder.", "judge.")

    def __init__(self, config: NamerConfig, pretrained: Pretrained | None = None) -> None:
        super().__init__(config, pretrained)
        self.judge = Judge()
        self.eval()

    def bundle_plan(self) -> BundlePlan:
        plan = super().bundle_plan()
        example = {"evidence": torch.ones(BLOCK_OBJECTS, len(EVIDENCE))}
        judge = GraphPlan(JUDGE, _judge, ["evidence"], ["logits", "certainty"], example, needs_float32=True)
        return replace(plan, graphs=(*plan.graphs, judge), descriptions={**plan.descriptions, **DESCRIPTIONS})


def _judge(model: NamerModel, evidence: Tensor) -> list[Tensor]:
    return [output[0] for output in model.judge(evidence[None])]
