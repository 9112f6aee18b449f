"""What the models of the papers are made of."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from fewshot_mobile.data.episodes import EpisodeShape
from fewshot_mobile.models.config import ModelConfig, Objective

Count = Annotated[int, Meta(ge=1, le=100_000)]
NormKind = Literal[
    "frozen", "cbn", "brn", "tbn", "ln", "in", "gn", "rn", "metabn", "tasknorm-i", "tasknorm-l", "tasknorm-r"
]
AlphaKind = Literal["size", "size-channels", "free", "free-channels"]
AdapterKind = Literal["none", "film", "film-ar", "residual"]
HeadKind = Literal["generated", "mahalanobis", "prototypes", "versa", "neural-process", "variational", "maml"]
SMALL_NETWORKS = ("conv4", "conv5")
_POSTERIOR_HEADS = ("versa", "neural-process", "variational")


class ResearchConfig(ModelConfig, frozen=True, tag="composed"):
    """A classifier of the papers.

    A backbone, an adapter, a norm and a head. docs/guides/research.md describes each field.
    """

    backbone: str = "timm/resnet18.a1_in1k"
    size: Annotated[int, Meta(ge=16, le=1024)] = 84
    ink: bool = False
    train_backbone: bool = False
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    adapter: AdapterKind = "film"
    norm: NormKind = "frozen"
    alpha: AlphaKind = "size"
    head: HeadKind = "generated"
    weight_scale: Annotated[float, Meta(gt=0, le=100)] = 1.0
    weighter: bool = False
    samples: Count = 10
    latent_size: Annotated[int, Meta(ge=1, le=2048)] = 64
    outputs: Annotated[int, Meta(ge=2, le=10_000)] = 5
    inner_steps: tuple[Count, Count] = (1, 10)
    inner_rate: Annotated[float, Meta(gt=0, le=100)] = 0.03
    cap: Annotated[int, Meta(ge=2, le=512)] = 64

    def __post_init__(self) -> None:
        if self.backbone in SMALL_NETWORKS and (not self.train_backbone or self.norm == "frozen"):
            raise ValueError(f"{self.backbone} is not pretrained, so it needs train_backbone and a norm that learns")
        if self.weighter and self.adapter == "none":
            raise ValueError("the weighter reads the task's embedding, so it needs an adapter")
        if self.head == "maml" and self.adapter != "none":
            raise ValueError('the maml head adapts by gradient steps, so it needs adapter = "none"')
        smallest = 16 if self.backbone == "conv4" and self.adapter == "none" else 32
        if self.size < smallest:
            raise ValueError(f"size must be at least {smallest} for these parts")

    @property
    def pretrained_backbone(self) -> str | None:
        return None if self.backbone in SMALL_NETWORKS else self.backbone

    def check_objective(self, objective: Objective) -> None:
        if self.head not in _POSTERIOR_HEADS:
            super().check_objective(objective)
        if self.head == "variational" and objective != Objective(likelihood="elbo"):
            raise ValueError('the variational head needs objective.likelihood = "elbo", and no regulariser')

    def check_episodes(self, shape: EpisodeShape) -> None:
        if self.head == "maml" and shape.ways[1] > self.outputs:
            raise ValueError(f"MAML cannot learn {shape.ways[1]} ways with model.outputs = {self.outputs}")
        if self.weighter and shape.frames == 1:
            raise ValueError("the weighter learns from clips, so episode.frames must be above 1")


class ViewsConfig(ModelConfig, frozen=True, tag="views"):
    """A generator of an object's views."""

    method: Literal["versa", "cvae"] = "versa"
    latent_size: Annotated[int, Meta(ge=1, le=2048)] = 256
    pixel_noise: Annotated[float, Meta(gt=0, le=10)] = 0.1
    turning_code: bool = False

    needs_angles: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.turning_code and self.latent_size % 2:
            raise ValueError("a turning code is made of pairs of numbers, so latent_size must be even")


class BackboneConfig(ModelConfig, frozen=True, tag="backbone"):
    """A backbone alone, for the first stage of training."""

    backbone: str = "random:thesis_resnet18"
    size: Annotated[int, Meta(ge=32, le=1024)] = 84

    @property
    def pretrained_backbone(self) -> str | None:
        return self.backbone
