import hashlib
import shutil

import numpy as np
import pytest

from fewshot_mobile import FsmError
from fewshot_mobile.runtime.bundle import model_lookup
from fewshot_mobile.runtime.bundle.shipped_models import CONFIG_NAME, shipped_models
from fewshot_mobile.runtime.templates import filling
from fewshot_mobile.runtime.templates.index import TEMPLATE_NAME
from fewshot_mobile.runtime.templates.rounding import to_half


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """A copy of the default model, which passes for a shipped one."""
    folder = shutil.copytree(shipped_models()["fast"], tmp_path / "fast")
    monkeypatch.setattr(filling, "shipped_models", lambda: {"fast": folder})
    monkeypatch.setenv("FSM_HOME", str(tmp_path / "home"))
    return folder


def test_a_template_serves_only_its_own_forms_of_an_unchanged_shipped_model(copy, tmp_path):
    assert filling.find_template(copy, "onnx", "float16")
    assert not filling.find_template(copy, "onnx", "int8")
    assert not filling.find_template(shutil.copytree(copy, tmp_path / "mine"), "onnx", "float16")
    with (copy / CONFIG_NAME).open("a") as config:
        config.write("\n")
    assert not filling.find_template(copy, "onnx", "float16")


def test_a_damaged_template_is_named(copy):
    (copy / TEMPLATE_NAME).write_bytes((copy / TEMPLATE_NAME).read_bytes()[:1000])
    with pytest.raises(FsmError, match=r"template\.zip is damaged; install"):
        model_lookup.resolve_bundle(copy)


@pytest.mark.slow
def test_a_file_that_comes_out_wrong_leaves_no_bundle(copy, tmp_path, monkeypatch):
    monkeypatch.setattr(filling, "as_stored", lambda tensor, *_: np.zeros_like(tensor))
    with pytest.raises(FsmError, match=r"classifier\.onnx of the model fast came out wrong"):
        model_lookup.resolve_bundle(copy)
    assert not any(path.is_dir() for path in (tmp_path / "home/cache/bundles").iterdir())


@pytest.mark.parametrize(("side", "digest"), [(3, "955d6712d9a8"), (7, "3601ac0e86b7"), (14, "1d132b89b2f3")])
def test_rounding_gives_the_same_bytes_on_every_machine(side, digest):
    weights = (np.arange(6 * side * side, dtype=np.float32) % 101 / 103).reshape(2, 3, side, side)
    assert hashlib.sha256(to_half(weights).tobytes()).hexdigest()[:12] == digest
