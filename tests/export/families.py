"""The smallest model of each backbone family that still has the family's own operations."""

import timm
import torch
from timm.models import EfficientNet, MobileNetV3
from timm.models._efficientnet_builder import decode_arch_def

from fewshot_mobile.models.backbones.hub import random_weights
from fewshot_mobile.models.finder.config import FinderConfig
from fewshot_mobile.models.finder.model import FinderModel
from fewshot_mobile.models.focus.config import FocusConfig
from fewshot_mobile.models.focus.model import FocusModel
from fewshot_mobile.models.namer.config import NamerConfig
from fewshot_mobile.models.namer.model import NamerModel
from fewshot_mobile.models.store import ModelRecord, StoredModel
from tests.tiny import normed_resnet


def _blocks(*names):
    return decode_arch_def([[name] for name in names])


@timm.models.register_model
def small_efficientnet(**_):
    blocks = _blocks("ds_r1_k3_s2_c8", "ds_r1_k3_s2_c16", "ir_r1_k5_s2_e2_c16_se0.25")
    return EfficientNet(blocks, 0, 32, stem_size=8, act_layer=torch.nn.SiLU)


@timm.models.register_model
def small_mobilenet(**_):
    blocks = _blocks("ds_r1_k3_s2_c8_nre", "ds_r1_k3_s2_c16", "ir_r1_k5_s2_e2_c16_se0.25")
    excite = lambda *args, **options: timm.models._efficientnet_blocks.SqueezeExcite(  # noqa: E731
        *args, gate_layer="hard_sigmoid", **options
    )
    return MobileNetV3(blocks, 0, stem_size=8, num_features=16, act_layer=torch.nn.Hardswish, se_layer=excite)


FAMILIES = {
    "resnet": lambda: random_weights("resnet18", layers=[1, 1, 1, 1], channels=[64, 16, 24, 32]),
    "efficientnet": lambda: random_weights("small_efficientnet"),
    "mobilenet": lambda: random_weights("small_mobilenet"),
    "vit": lambda: random_weights("vit_tiny_patch16_224", img_size=80, depth=2, embed_dim=24, init_values=0.5),
    "with-group-norm": lambda: normed_resnet("groupnorm1"),
    "with-layer-norm-2d": lambda: normed_resnet("layernorm2d"),
    "with-rms-norm": lambda: random_weights(
        "vit_tiny_patch16_224", img_size=80, depth=2, embed_dim=24, init_values=0.5, norm_layer="rmsnorm"
    ),
}


def untrained(family):
    """Its FiLM and saliency are random, since at their starting zeros a fault in either would go unseen."""
    config = FocusConfig(family, size=80, local_size=12, layout_size=2)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        model = FocusModel(config, FAMILIES[family]())
        for weights in (model.film_generator.shared, model.film_generator.output, model.readout.saliency[2].weight):
            weights.normal_(std=0.1)
    return StoredModel(ModelRecord(name=family, licence="MIT", model=config, backbone_sha256=""), model)


def untrained_finder(family, size=96):
    return _with_no_zeros(FinderModel, FinderConfig(family, size=size, local_size=12, layout_size=2, cell_size=16))


def untrained_namer(family, size=96):
    return _with_no_zeros(NamerModel, NamerConfig(family, size=size, local_size=12, layout_size=2, cell_size=16))


def _with_no_zeros(kind, config):
    """The optional parts' networks that start by giving zeros are random, since a fault in one would go unseen."""
    family = config.backbone
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        model = kind(config, FAMILIES[family]())
        for name, weights in model.named_parameters():
            if name.startswith(model.optional_parts) and not weights.any():
                weights.normal_(std=0.1)
    return StoredModel(ModelRecord(name=family, licence="MIT", model=config, backbone_sha256=""), model)
