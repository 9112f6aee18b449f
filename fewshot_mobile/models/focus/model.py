"""CNAPs (Requeima et al., 2019) as section 6.2.1 of Bronskill's thesis updates it."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from fewshot_mobile.models.backbones.backbone import Backbone
from fewshot_mobile.models.backbones.hub import Pretrained, fetch
from fewshot_mobile.models.base import Model
from fewshot_mobile.models.classifier import Classifier, Insights, Verdicts
from fewshot_mobile.models.focus import bundle, head_graphs
from fewshot_mobile.models.focus.adapter import FilmGenerator, SetEncoder
from fewshot_mobile.models.focus.cache import TrunkCache
from fewshot_mobile.models.focus.config import FocusConfig
from fewshot_mobile.models.focus.features import Features, Readout, Trunk, TrunkOutput
from fewshot_mobile.models.focus.head import FocusHead, HeadState
from fewshot_mobile.models.graphs import BundlePlan, GoldenTask
from fewshot_mobile.runtime.bundle.manifest import HeadSpec
from fewshot_mobile.runtime.heads.focus import KIND, NONE
from fewshot_mobile.support.errors import FsmError

_CPU_BATCH = 16
_GPU_BATCH = 128


@dataclass(frozen=True)
class Adaptation:
    """All that a model learns from a context set."""

    film: Tensor
    head: HeadState


class FocusModel(Classifier[TrunkOutput, Features, Adaptation]):
    """A frozen backbone, FiLM that is generated for each task, and the focus head. It is always in eval mode."""

    config: FocusConfig
    pretrained: Pretrained
    exports_head_as_graphs = False
    """The first release's runtimes open a bundle of this kind of model, so its head stays `head:focus`."""

    def __init__(self, config: FocusConfig, pretrained: Pretrained | None = None) -> None:
        super().__init__()
        self.config = config
        self.pretrained = pretrained or fetch(config.backbone)
        backbone = Backbone(
            self.pretrained.network(config.size), config.size, config.trunk_blocks, config.film_revision
        )
        self.trunk = Trunk(backbone, self.pretrained.statistic("mean"), self.pretrained.statistic("std"))
        self.readout = Readout(self.trunk, config.local_size, config.layout_size)
        self.set_encoder = SetEncoder(sum(self.trunk.summary_sizes))
        gains = sum(self.readout.gain_sizes.values())
        self.film_generator = FilmGenerator(backbone.film_size, gains, amortized=config.film == "amortized")
        self.head = FocusHead(config.attend)
        self.eval().to(memory_format=torch.channels_last)

    def train(self, mode: bool = True) -> "FocusModel":
        """Training mode would only let the frozen batch norms drift."""
        return super().train(False)

    def generate(self, task: Tensor) -> Tensor:
        """Task embedding [1, E] -> film [1, F]."""
        film: Tensor = self.film_generator(task)
        return film * 0 if self.config.film == "off" else film

    def film(self, summaries: Tensor) -> Tensor:
        """The film for the context photos with these trunk summaries."""
        return self.generate(self.set_encoder(summaries).mean(0, keepdim=True))

    def classifier(self, photos: TrunkOutput, film: Tensor) -> Features:
        features: Features = self.readout(self.trunk.backbone, photos, film)
        return features if self.config.attend else features._replace(saliency=features.saliency * 0)

    @torch.no_grad()
    def classify_all(self, photos: TrunkOutput, film: Tensor) -> Features:
        """As `classifier`, without gradients and a few photos at a time, so that memory stays small."""
        step = _CPU_BATCH if self.device.type == "cpu" else _GPU_BATCH
        batches = (photos.select(slice(start, start + step)) for start in range(0, len(photos.maps), step))
        return Features.join([self.classifier(batch, film) for batch in batches])

    def from_pixels(self, pixels: Tensor) -> TrunkOutput:
        output: TrunkOutput = self.trunk(pixels.float().permute(0, 3, 1, 2))
        return output

    def photo_reader(self) -> TrunkCache:
        return TrunkCache(self)

    @torch.no_grad()
    def adapt(self, context: TrunkOutput, labels: Tensor) -> Adaptation:
        film = self.film(context.summary[labels != NONE])
        return Adaptation(film, self.head.fit(self.classify_all(context, film), labels))

    def extract(self, adaptation: Adaptation, photos: TrunkOutput) -> Features:
        return self.classify_all(photos, adaptation.film)

    @torch.no_grad()
    def score(self, adaptation: Adaptation, features: Features) -> Verdicts:
        comparison = self.head.compare(adaptation.head, features)
        return Verdicts(comparison.logits, self.head.match(comparison))

    def select(self, features: Features, rows: Tensor) -> Features:
        return features.select(rows)

    def refit(self, adaptation: Adaptation, features: Features, labels: Tensor) -> Adaptation:
        return replace(adaptation, head=self.head.fit(features, labels))

    def bundle_plan(self) -> BundlePlan:
        settings = self.head.settings()
        if not self.exports_head_as_graphs:
            return BundlePlan(bundle.GRAPHS, "film", HeadSpec(KIND, settings), bundle.DESCRIPTIONS)
        sizes = head_graphs.Sizes(self.readout.whole_size, math.prod(self.trunk.backbone.grid), self.config.local_size)
        graphs = (*bundle.GRAPHS, *head_graphs.graph_plans(settings, sizes, self.device))
        return BundlePlan(graphs, "film", head_graphs.head_spec(settings, sizes), bundle.DESCRIPTIONS)

    def golden_tensors(self, task: GoldenTask) -> dict[str, Tensor]:
        return bundle.golden_tensors(self, task)

    def calibration_inputs(self, pixels: Tensor) -> list[dict[str, Tensor]]:
        trunk = self.from_pixels(pixels)
        film = self.film(trunk.summary)
        return [
            {"photo": pixels[[row]], "film": film, **trunk.select(slice(row, row + 1))._asdict()}
            for row in range(len(pixels))
        ]

    def insights(self, context: TrunkOutput, labels: Tensor) -> Insights:
        task = self.set_encoder(context.summary).mean(0, keepdim=True)
        return Insights(embedding=task, backbone_changes=self.generate(task)[:, : self.trunk.backbone.film_size])

    def is_frozen(self, name: str) -> bool:
        return name.startswith("trunk.")


def as_focus(model: Model, work: str = "this") -> FocusModel:
    """Stops `work` on this model's own parts, such as fine-tuning its FiLM, for a model without them."""
    if not isinstance(model, FocusModel):
        raise FsmError(f'{work} needs a model whose kind is "focus", "finder" or "namer", as the shipped ones are')
    return model
