"""One whole 8-bit ONNX bundle, with the gradient graph."""

import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
from safetensors.numpy import load_file, save_file

from fewshot_mobile import Recognizer
from fewshot_mobile.data.toys import ToyPhoto
from fewshot_mobile.models.store import load_model
from fewshot_mobile.runtime.bundle.model_lookup import resolve_bundle
from fewshot_mobile.runtime.photos.images import prepare
from fsm_export.checks.verify import verify_bundle
from fsm_export.quantisation.calibration import calibration_samples
from fsm_export.quantisation.onnx_int8 import quantise
from tests.export.commands import assert_sound, fsm, reseal
from tests.export.conftest import TINY_MODEL

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    photos = tmp_path_factory.mktemp("photos")
    for toy in range(3):
        ToyPhoto(toy, 0).open().save(photos / f"{toy}.jpg")
    out = tmp_path_factory.mktemp("int8")
    printed = fsm("export", TINY_MODEL, "--precision", "int8", "--calibration", photos, "--fine-tuning", "--out", out)
    assert "of 100 answers unchanged" in printed and "ONNX Runtime, against autograd" in printed
    return out


def failures(bundle, folder, change):
    shutil.copytree(bundle, folder, dirs_exist_ok=True)
    golden = load_file(bundle / "golden.safetensors")
    assert_sound(folder)
    change(golden)
    save_file(golden, folder / "golden.safetensors")
    reseal(folder)
    return [str(check) for check in verify_bundle(folder) if not check.passed]


def test_it_is_smaller_and_teaches_like_any_other(bundle, tiny_bundle, tmp_path):
    assert b"MatMulInteger" in (bundle / "classifier.onnx").read_bytes()
    assert (bundle / "classifier.onnx").stat().st_size < (tiny_bundle / "classifier.onnx").stat().st_size
    recognizer = Recognizer.open(tmp_path / "toys.fsm", model=bundle)
    for toy in range(2):
        recognizer.teach(f"toy {toy}", [ToyPhoto(toy, view).open() for view in range(4)])
    assert [recognizer.predict(ToyPhoto(toy, 0).open()).best for toy in range(2)] == ["toy 0", "toy 1"]


def test_the_trunk_of_fast_stays_near_enough_for_its_judge():
    """At 0.045, with the first convolutions in 8 bits too, the export was refused."""
    trunk = onnx.load(resolve_bundle("fast") / "trunk.onnx")
    photos = [{"photo": prepare(ToyPhoto(toy, 0).open(), 224)[None]} for toy in range(8)]

    def maps():
        session = onnxruntime.InferenceSession(trunk.SerializeToString())
        return np.array([session.run(["maps"], photo) for photo in photos])

    exact = maps()
    quantise(trunk, calibration_samples(load_model("fast").model, []))
    assert 0 < np.linalg.norm(maps() - exact) / np.linalg.norm(exact) < 0.03


def test_more_than_two_changed_answers_in_a_hundred_fail(bundle, tmp_path):
    (failure,) = failures(bundle, tmp_path, lambda golden: np.put(golden["trial.best"], range(5), -1))
    assert "misses the limit of 98%" in failure


def test_a_gradient_that_is_not_autograds_fails(bundle, tmp_path):
    (failure,) = failures(bundle, tmp_path, lambda golden: golden["tuning.gradient"][0, ::2].fill(0))
    assert "against autograd" in failure and "tuning.gradient" in failure


def test_the_golden_steps_lower_the_loss(bundle):
    first, second, third = load_file(bundle / "golden.safetensors")["tuning.losses"]
    assert first > second > third > 0
