"""The feature extractors: ResNets of basic blocks (thesis, C.3.1) and the small convolutional networks (C.1)."""

from collections.abc import Sequence
from typing import Any

import torch
from timm.models.resnet import BasicBlock, ResNet
from torch import Tensor, nn
from torch.nn import functional

from fewshot_mobile.models.research.config import ResearchConfig
from fewshot_mobile.models.research.film import Task
from fewshot_mobile.models.research.norms import Norm
from fewshot_mobile.support.errors import FsmError

WIDTH = 64


class Layer(nn.Module):
    """A convolution and a norm. FiLM follows the norm; a residual adapter is a 1 x 1 convolution beside the first."""

    def __init__(self, conv: nn.Conv2d, config: ResearchConfig, adapted: bool, start: Any = None) -> None:
        """`start` is a pretrained batch norm."""
        super().__init__()
        self.conv = conv
        self.norm = Norm(conv.out_channels, config.norm, config.alpha)
        if start is not None:
            self.norm.start_from(start)
        for parameter in (*conv.parameters(), self.norm.weight, self.norm.bias):
            parameter.requires_grad_(config.train_backbone)
        self.parallel = config.adapter == "residual"
        size = conv.out_channels * (conv.in_channels if self.parallel else 2)
        self.change_size = size if adapted and config.adapter != "none" else 0

    def forward(self, maps: Tensor, task: Task) -> Tensor:
        change = task.change(self.change_size) if self.change_size else None
        channels = self.conv.out_channels
        out: Tensor = self.conv(maps)
        if change is not None and self.parallel:
            stride = self.conv.stride[0]
            cells = maps[:, :, ::stride, ::stride].permute(0, 2, 3, 1)
            out = out + (cells @ change.reshape(-1, channels)).permute(0, 3, 1, 2)
        out = task.normalise(self.norm, out) if self.norm.reads_context else self.norm(out)
        if change is not None and not self.parallel:
            scale, shift = change[:, :, None, None].split(channels, 1)
            out = out * (1 + scale) + shift
        return out


class Block(nn.Module):
    """Its `layers` are those that an adapter may change."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)
        self.inputs = layers[0].conv.in_channels
        self.channels = layers[-1].conv.out_channels
        self.change_size = sum(layer.change_size for layer in layers)


class _PooledBlock(Block):
    def __init__(self, layers: Sequence[Layer], pool: nn.Module, dropout: float = 0) -> None:
        super().__init__(layers)
        self.pool = pool
        self.dropout = dropout

    def forward(self, maps: Tensor, task: Task) -> Tensor:
        # The ReLU gives the same after the pooling as before it, for a quarter of the work.
        out: Tensor = self.pool(functional.dropout(self.layers[0](maps, task), self.dropout, self.training))
        return out.relu()


class _ResidualBlock(Block):
    """Tables C.8 and C.9."""

    def __init__(self, block: Any, config: ResearchConfig) -> None:
        super().__init__([Layer(block.conv1, config, True, block.bn1), Layer(block.conv2, config, True, block.bn2)])
        self.shortcut = block.downsample and Layer(block.downsample[0], config, False, block.downsample[1])

    def forward(self, maps: Tensor, task: Task) -> Tensor:
        out: Tensor = self.layers[1](self.layers[0](maps, task).relu(), task)
        skipped: Tensor = self.shortcut(maps, task) if self.shortcut else maps
        return (out + skipped).relu()


class Network(nn.Module):
    """Normalised pixels -> [photos, size]."""

    def __init__(self, blocks: Sequence[Block], size: int, averages: bool) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(blocks)
        self.size = size
        self.averages = averages

    def forward(self, maps: Tensor, task: Task) -> Tensor:
        for number, block in enumerate(self.blocks):
            task.enter(number, maps)
            maps = block(maps, task)
        return maps.mean((2, 3)) if self.averages else maps.flatten(1)


def small_network(config: ResearchConfig) -> Network:
    """Tables C.1 and C.2: four layers whose pooling rounds up, or five whose pooling rounds down."""
    depth = int(config.backbone[-1])
    rounds_up = depth == 4
    channels = 1 if config.ink else 3
    side = config.size
    blocks: list[Block] = []
    for _ in range(depth):
        conv = nn.Conv2d(channels, WIDTH, 3, padding=1, bias=False)
        blocks.append(_PooledBlock([Layer(conv, config, True)], nn.MaxPool2d(2, ceil_mode=rounds_up), config.dropout))
        channels = WIDTH
        side = (side + rounds_up) // 2
    return Network(blocks, WIDTH * side * side, averages=False)


def residual_network(resnet: Any, config: ResearchConfig) -> Network:
    """The stem is never adapted."""
    net: Any = resnet
    if not isinstance(resnet, ResNet) or type(net.layer1[0]) is not BasicBlock or type(net.conv1) is not nn.Conv2d:
        raise FsmError(
            f"{config.backbone} cannot be a composed model's backbone; use a ResNet-18 or -34, conv4 or conv5"
        )
    stem = _PooledBlock([Layer(net.conv1, config, False, net.bn1)], net.maxpool)
    blocks = [_ResidualBlock(block, config) for block in (*net.layer1, *net.layer2, *net.layer3, *net.layer4)]
    return Network([stem, *blocks], blocks[-1].channels, averages=True)


def convolutions(network: Network) -> dict[str, Tensor]:
    return {name: value for name, value in network.named_parameters() if name.endswith("conv.weight")}


def channels_last(module: nn.Module) -> None:
    """Convolution and pooling are much faster so on a CPU."""
    module.to(memory_format=torch.channels_last)
