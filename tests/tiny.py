"""A backbone, a recipe and image sets small enough to train and export in seconds."""

import io
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

import msgspec
import torch

from fewshot_mobile.cli.main import main
from fewshot_mobile.data.toys import ToyPhoto
from fewshot_mobile.models.backbones.hub import random_weights
from fewshot_mobile.models.store import load_model

RECIPE = """
licence = "Apache-2.0"
train = [{{ set = "toys", classes = 40, photos = 8 }}]
validation = [{{ set = "toys", classes = 10, photos = 6 }}]

[model]
backbone = '{backbone}'
size = 96
local_size = 24
layout_size = 4

[episode]
ways = [3, 5]
shots = [1, 3]
targets = 2

[training]
validations = 2
learning_rate = 0.006
"""


def tiny_backbone():
    return random_weights("resnet18", layers=[1, 1, 1, 1], channels=[12, 16, 24, 32], stem_width=8, stem_type="deep")


def normed_resnet(norm):
    """`norm` is one of timm's names. Its last norms do not start at zero, which would switch the branches off."""
    return random_weights(
        "resnet18", layers=[1, 1, 1, 1], channels=[8, 8, 16, 24], norm_layer=norm, zero_init_last=False
    )


def write_recipe(folder):
    tiny_backbone().save(folder / "tiny-resnet")
    (folder / "tiny.toml").write_text(RECIPE.format(backbone=folder / "tiny-resnet"))
    return folder / "tiny.toml"


def fsm(*arguments):
    """Runs the program in this process, and gives its status, its output and its errors."""
    output, errors, status = io.StringIO(), io.StringIO(), 0
    with mock.patch("sys.argv", ["fsm", *map(str, arguments)]), redirect_stdout(output), redirect_stderr(errors):
        try:
            main()
        except SystemExit as exit:
            status = 1 if isinstance(exit.code, str) else exit.code
            errors.write(exit.code if isinstance(exit.code, str) else "")
    return status, output.getvalue(), errors.getvalue()


def write_set(root, sizes, recordings=1):
    """Class folders of toy photos. `sizes` gives the number of photos by class name."""
    for toy, (name, photos) in enumerate(sizes.items()):
        (root / name).mkdir(parents=True)
        for view in range(photos):
            folder = root / name / (f"take {view % recordings}" if recordings > 1 else "")
            folder.mkdir(exist_ok=True)
            ToyPhoto(toy, view).open().save(folder / f"{view}.jpg")
    return root


def grown(start, kind, config):
    """The tiny model, with untrained parts added."""
    start = load_model(start).model
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = kind(config(**msgspec.structs.asdict(start.config), cell_size=16), start.pretrained)
    model.load_trained_state(model.trained_state() | start.trained_state())
    return model
