"""A backbone with an output for every training class: the first stage of CNAPs' training (thesis, 4.3)."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from fewshot_mobile.models.backbones.hub import Pretrained, fetch
from fewshot_mobile.models.base import Model
from fewshot_mobile.models.research.config import BackboneConfig


class FirstStage(Model):
    def __init__(self, config: BackboneConfig, classes: int) -> None:
        super().__init__()
        self._source = fetch(config.backbone)
        self.network = self._source.network(config.size).requires_grad_()
        with torch.no_grad():
            self.output = nn.Linear(self.network(torch.zeros(1, 3, config.size, config.size)).shape[1], classes)

    def features(self, photos: Tensor) -> Tensor:
        """`photos` is uint8 [photos, size, size, 3]."""
        pixels = photos.permute(0, 3, 1, 2) / 255
        mean, std = (pixels.new_tensor(self._source.statistic(name))[:, None, None] for name in ("mean", "std"))
        features: Tensor = self.network((pixels - mean) / std)
        return features

    def as_backbone(self) -> Pretrained:
        return replace(self._source, weights={name: value.cpu() for name, value in self.network.state_dict().items()})
