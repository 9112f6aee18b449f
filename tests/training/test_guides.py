import json
from typing import get_args

import pytest

from fewshot_mobile.data.scenes.things import Shape
from fewshot_mobile.models.registry import KINDS
from fewshot_mobile.training.recipe import Recipe, Source
from tests.conftest import ROOT
from tests.guides import run_page, samples
from tests.tiny import tiny_backbone, write_set

TRAIN = ROOT / "docs" / "guides" / "train.md"


@pytest.mark.slow
def test_the_training_guide_runs(tmp_path):
    for name in ("products", "drawings"):
        write_set(tmp_path / name, dict.fromkeys("abcde", 3))
    tiny_backbone().save(tmp_path / "tiny")
    (tmp_path / "mine.toml").write_text(samples(TRAIN, "toml")[0].code)
    cheap = "--episodes 2 --backbone tiny --set model.size=64"
    stand_ins = {"--minutes 10": cheap, "--episodes 40": "--episodes 3", "--sets .": cheap}
    printed = run_page(TRAIN, tmp_path, stand_ins | {"--against fast": "--against model --episodes 2"})
    assert "products: model against model (classes 2," in printed
    assert "of 3 episodes" in printed
    assert "Saved bundle" in printed
    assert json.loads((tmp_path / "shared-model" / "config.json").read_text())["licence"] == "MIT"
    assert (tmp_path / "my-resnet" / "model.safetensors").is_file()


@pytest.mark.slow
def test_the_data_guide_runs(tmp_path):
    write_set(tmp_path / "products", {"a": 2})
    assert "1 classes, 2 photos" in run_page(ROOT / "docs" / "guides" / "data.md", tmp_path)


def test_the_guide_describes_every_field_of_a_recipe():
    tables = [("model", kind) for kind in KINDS]
    tables += [(name, getattr(Recipe(), name)) for name in ("episode", "training", "objective", "scenes")]
    fields = [f"{name}.{field}" for name, table in tables for field in table.__struct_fields__]
    pages = [TRAIN, *TRAIN.parent.glob("train-a-*.md"), TRAIN.with_name("research.md")]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    names = (*fields, "start", *Source.__struct_fields__, *get_args(Shape))
    assert not [name for name in names if f"`{name}`" not in text]
