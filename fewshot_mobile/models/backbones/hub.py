"""Fetching a backbone's weights and building its timm network. Only safetensors are read."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load, load_file, save_file
from timm.layers.pos_embed import resample_abs_pos_embed
from torch import Tensor, nn

from fewshot_mobile.models.backbones.families import load_installed
from fewshot_mobile.models.layers.pooling import Shape, as_shape
from fewshot_mobile.runtime.bundle.hub_files import hub_file
from fewshot_mobile.support.errors import FsmError

RANDOM_PREFIX = "random:"
THESIS_RESNET = "thesis_resnet18"
"""Table C.10 of the thesis: a 5 x 5 stem and no max-pool, for small pictures."""
CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
DINOV2_SIZES = {384: "small", 768: "base", 1024: "large"}


@dataclass(frozen=True)
class Pretrained:
    """A backbone as it is published: a config in timm's or Transformers' form, and weights."""

    config: dict[str, Any]
    weights: dict[str, Tensor]
    on_hub: bool = False

    def statistic(self, name: str) -> tuple[float, ...]:
        """The `mean` or `std` that the network's inputs are normalised by."""
        default = IMAGENET_MEAN if name == "mean" else IMAGENET_STD
        return tuple(self.config.get("pretrained_cfg", {}).get(name, default))

    def sha256(self) -> str:
        """A hash of the tensors, whatever file they came from."""
        digest = hashlib.sha256()
        for name, tensor in sorted(self.weights.items()):
            digest.update(name.encode())
            digest.update(tensor.float().contiguous().numpy().tobytes())
        return digest.hexdigest()

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / CONFIG_FILE).write_text(json.dumps(self.config, indent=2) + "\n", encoding="utf-8")
        save_file({name: tensor.contiguous() for name, tensor in self.weights.items()}, folder / WEIGHTS_FILE)

    def network(self, size: int | Shape) -> nn.Module:
        """The frozen network, for photos of `size` pixels a side, or of that height and width."""
        if self.config.get("model_type") == "dinov2" and self.config["hidden_size"] in DINOV2_SIZES:
            architecture = f"vit_{DINOV2_SIZES[self.config['hidden_size']]}_patch14_dinov2"
            weights = _dinov2_in_timm_names(self.weights, self.config["num_hidden_layers"])
        else:
            architecture = self.config.get("architecture", "")
            weights = dict(self.weights)
        network: Any = _create(architecture, self.config.get("model_args", {}))
        missing = network.load_state_dict(weights, strict=False).missing_keys
        if missing := [name for name in missing if not name.endswith("num_batches_tracked")]:
            raise FsmError(f"the backbone's weights do not fit {architecture}: {missing[0]} is missing")
        if hasattr(network, "patch_embed") and getattr(network, "pos_embed", None) is not None:
            _resize_position_grid(network, as_shape(size))
        frozen: nn.Module = network.eval().requires_grad_(False)
        return frozen


def fetch(name: str) -> Pretrained:
    """`name` is a local folder, a Hugging Face repository, or `random:` and a timm architecture."""
    if name.startswith(RANDOM_PREFIX):
        return random_weights(name.removeprefix(RANDOM_PREFIX))
    on_hub = not Path(name).is_dir()
    config, weights = (hub_file(name, file) if on_hub else Path(name, file) for file in (CONFIG_FILE, WEIGHTS_FILE))
    try:
        # `load_file` keeps the file mapped, and Windows would then refuse to save a model over its own backbone.
        tensors = load_file(weights) if on_hub else load(weights.read_bytes())
        return Pretrained(json.loads(config.read_bytes()), tensors, on_hub)
    except (OSError, ValueError, SafetensorError) as error:
        raise FsmError(f"the backbone {name} needs a readable {CONFIG_FILE} and {WEIGHTS_FILE}: {error}") from error


def from_torchvision(resnet: Any) -> Pretrained:
    """A torchvision ResNet, ResNeXt or Wide ResNet. Its parameters already carry timm's names."""
    layers = [len(getattr(resnet, f"layer{number}")) for number in range(1, 5)]
    architecture = "resnet50" if hasattr(resnet.layer1[0], "conv3") else "resnet18"
    arguments = {"layers": layers, "cardinality": resnet.groups, "base_width": resnet.base_width}
    weights = {name: tensor.detach().cpu().clone() for name, tensor in resnet.state_dict().items()}
    return Pretrained({"architecture": architecture, "model_args": arguments}, weights)


def random_weights(architecture: str, **arguments: Any) -> Pretrained:
    """An untrained network, for tests and dry runs."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        network = _create(architecture, arguments).eval()
        # Left at their defaults, batch norms switch residual branches off and let activations die away.
        for norm in network.modules():
            if isinstance(norm, nn.BatchNorm2d):
                nn.init.ones_(norm.weight)
                norm.momentum = None
                norm.train()
        if any(module.training for module in network.modules()):
            network(nn.functional.interpolate(torch.randn(16, 3, 12, 12), size=96, mode="bilinear"))
    return Pretrained({"architecture": architecture, "model_args": arguments}, network.state_dict())


def _create(architecture: str, arguments: dict[str, Any]) -> nn.Module:
    if architecture == THESIS_RESNET:
        resnet: Any = _create("resnet18", arguments)
        resnet.conv1 = nn.Conv2d(3, resnet.conv1.out_channels, 5, 2, 1, bias=False)
        resnet.maxpool = nn.Identity()
        return cast(nn.Module, resnet)
    load_installed()  # A package may give timm architectures of its own.
    if not timm.is_model(architecture):
        raise FsmError(
            f"the backbone's architecture {architecture!r} is neither one of timm's nor DINOv2; "
            "if a package adds it, install that package"
        )
    # A config is not trusted to name further files for timm to load.
    unsafe = ("pretrained", "checkpoint", "cache_dir", "num_classes")
    arguments = {name: value for name, value in arguments.items() if not name.startswith(unsafe)}
    network: nn.Module = timm.create_model(architecture, num_classes=0, **arguments)
    return network


def _resize_position_grid(network: Any, shape: Shape) -> None:
    patch = network.patch_embed.patch_size[0]
    for side in shape:
        if side % patch:
            raise FsmError(f"this backbone needs a photo size that is a multiple of {patch}, not {side}")
    prefix = 0 if network.no_embed_class else network.num_prefix_tokens
    grid = resample_abs_pos_embed(
        network.pos_embed.detach(), [side // patch for side in shape], num_prefix_tokens=prefix
    )
    network.pos_embed = nn.Parameter(grid)
    network.patch_embed.set_input_size(img_size=shape)


def _dinov2_in_timm_names(source: dict[str, Tensor], depth: int) -> dict[str, Tensor]:
    weights = {"cls_token": source["embeddings.cls_token"], "pos_embed": source["embeddings.position_embeddings"]}
    for kind in ("weight", "bias"):
        weights[f"patch_embed.proj.{kind}"] = source[f"embeddings.patch_embeddings.projection.{kind}"]
        weights[f"norm.{kind}"] = source[f"layernorm.{kind}"]
    for index in range(depth):
        old = f"encoder.layer.{index}"
        new = f"blocks.{index}"
        for number in (1, 2):
            weights[f"{new}.ls{number}.gamma"] = source[f"{old}.layer_scale{number}.lambda1"]
        for kind in ("weight", "bias"):
            for part in ("norm1", "norm2", "mlp.fc1", "mlp.fc2"):
                weights[f"{new}.{part}.{kind}"] = source[f"{old}.{part}.{kind}"]
            weights[f"{new}.attn.proj.{kind}"] = source[f"{old}.attention.output.dense.{kind}"]
            weights[f"{new}.attn.qkv.{kind}"] = torch.cat(
                [source[f"{old}.attention.attention.{part}.{kind}"] for part in ("query", "key", "value")]
            )
    return weights
