"""Training a judge."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from fewshot_mobile.data.imageset import FilePhoto, ImageClass, ImageSet
from fewshot_mobile.data.scenes.in_passing import in_passing
from fewshot_mobile.data.styles import styled
from fewshot_mobile.data.toys import ToyPhoto
from fewshot_mobile.models.in_memory import InMemoryBundle
from fewshot_mobile.models.namer.judge import Judge
from fewshot_mobile.models.store import load_model
from fewshot_mobile.runtime.naming.graphs import EVIDENCE
from fewshot_mobile.training.namer.calibration import calibrate
from fewshot_mobile.training.namer.questions import Kind
from fewshot_mobile.training.namer.trials import NOT_TAUGHT, Cases
from tests.conftest import ROOT
from tests.guides import run_page
from tests.tiny import write_set
from tests.training.test_finder import BRIEFLY
from tests.training.test_recipes import refusal
from tests.training.test_runs import train, weights

USUAL = {"whole": -0.6, "local": -0.7, "peak": 0.3, "portrait": -1.0, "nearest": -1.0, "photos": 5, "balance": 0.3}


def cases_of(objects, count, seed):
    """Half show the first row's object. The more objects are taught, the nearer a stranger is to one of them."""
    generator = torch.Generator().manual_seed(seed)
    rows = min(objects, 10)
    evidence = torch.zeros(count, 10, len(EVIDENCE))
    for name, value in (USUAL | {"present": 1, "objects": objects}).items():
        evidence[:, :rows, EVIDENCE.index(name)] = value
    is_known = torch.arange(count) % 2 == 0
    distances = (0.3 * torch.randn(count, objects, generator=generator)).sort().values[:, :rows]
    distances[is_known, 0] = -0.9 + 0.4 * torch.randn(count // 2, generator=generator)
    evidence[:, :rows, EVIDENCE.index("portrait")] += distances
    return Cases(evidence, torch.where(is_known, 0, NOT_TAUGHT), torch.zeros(count), torch.arange(count))


def answers(judge, cases):
    with torch.no_grad():
        logits, certainty = judge(cases.evidence)
    best = logits.argmax(1)
    return certainty[range(len(best)), best].sigmoid(), best == cases.truth


@pytest.fixture(scope="module")
def calibrated():
    judge = Judge()
    calibrate(judge, [Cases.joined([cases_of(size, 4000, size) for size in (1, 3, 6, 10, 30)])], [1], 0.06)
    return judge


@pytest.mark.parametrize("objects", [1, 2, 10, 30])
def test_profiles_of_the_calibrated_sizes_get_the_chosen_false_alarms(calibrated, objects):
    cases = cases_of(objects, 4000, seed=99)
    match, _ = answers(calibrated, cases)
    assert float((match[cases.truth == NOT_TAUGHT] >= 0.5).float().mean()) == pytest.approx(0.06, abs=0.025)


@pytest.mark.parametrize("objects", [40, 100, 1000])
def test_larger_profiles_get_no_more_false_alarms(calibrated, objects):
    cases = cases_of(objects, 4000, seed=99)
    match, _ = answers(calibrated, cases)
    assert float((match[cases.truth == NOT_TAUGHT] >= 0.5).float().mean()) <= 0.06


def test_objects_with_one_photo_get_the_same_false_alarms_as_those_with_five():
    five = cases_of(10, 4000, seed=0)
    one = cases_of(10, 4000, seed=1)
    one.evidence[..., EVIDENCE.index("photos")] = 1
    one.evidence[..., EVIDENCE.index("portrait")] += 0.5
    judge = Judge()
    calibrate(judge, [Cases.joined([five, one])], [1], 0.06)
    for cases in (five, one):
        match, _ = answers(judge, cases)
        assert float((match[cases.truth == NOT_TAUGHT] >= 0.5).float().mean()) == pytest.approx(0.06, abs=0.01)


def test_strangers_that_are_taken_in_passing_do_not_lower_the_bar():
    careful = cases_of(10, 4000, seed=0)
    blurred = replace(cases_of(10, 4000, seed=1), kind=torch.full([4000], Kind.IN_PASSING))
    blurred.evidence[..., EVIDENCE.index("portrait")] += 1
    judge = Judge()
    calibrate(judge, [Cases.joined([careful, blurred])], [1], 0.06)
    match, _ = answers(judge, careful)
    assert float((match[careful.truth == NOT_TAUGHT] >= 0.5).float().mean()) == pytest.approx(0.06, abs=0.01)


def test_a_match_of_four_fifths_is_right_about_that_often_where_most_photos_show_strangers(calibrated):
    cases = Cases.joined([cases_of(size, 6000, 98) for size in (1, 3, 6, 10, 30)])
    match, is_right = answers(calibrated, cases)
    counted = ((match - 0.8).abs() < 0.03) * torch.where(cases.truth == NOT_TAUGHT, 3, 1)
    assert float((is_right * counted).sum() / counted.sum()) == pytest.approx(0.8, abs=0.08)


def test_calibration_without_strangers_leaves_the_threshold():
    judge = Judge()
    cases = cases_of(3, 40, seed=0)
    calibrate(judge, [Cases(*(column[::2] for column in vars(cases).values()))], [1], 0.06)
    assert judge.slope.isfinite()
    assert not judge.shifts.any()


@pytest.mark.parametrize("size", [(96, 96), (300, 40)])
def test_a_photo_in_passing_is_fixed_by_its_seed_and_differs_from_the_careful_one(size):
    photo = ToyPhoto(0, 0).open().resize(size)
    for seed in range(24):
        first, again = (in_passing(photo, [], random.Random(seed)) for _ in range(2))
        assert first.tobytes() == again.tobytes()
        assert np.abs(np.float32(first.resize(size)) - np.float32(photo)).mean() > 1


@pytest.mark.parametrize(("style", "groups"), [("snapshots", 1), ("series", 2)])
def test_cut_outs_become_classes_of_differing_photos(tmp_path, style, groups):
    folders = sorted(write_set(tmp_path, {"a": 2, "b": 2}).iterdir())
    shapes = [ImageClass(each.name, (tuple(map(FilePhoto, sorted(each.iterdir()))),), "train") for each in folders]
    made = styled(ImageSet("toys", tuple(shapes)), style, [], 20, 2).classes
    assert len(made) == 20
    assert len({each.group for each in made}) == groups
    photos = [photo for each in made[:3] for photo in each.photos]
    assert len({photo.key() for photo in photos}) == len({photo.open(256).tobytes() for photo in photos}) == 6
    assert photos[0].open(256).tobytes() == photos[0].open(256).tobytes()


@pytest.mark.slow
@pytest.mark.usefixtures("no_curves")
def test_the_guide_trains_a_judge_and_nothing_else(tiny_model, tmp_path):
    products = write_set(tmp_path / "products", dict.fromkeys("abcdefghij", 3))
    train("finder", "--from", tiny_model, "--data", products, "--out", tmp_path / "finding-model", *BRIEFLY.split())
    cheap = "--episodes 20 --set training.trials=2 --set training.validation_episodes=1"
    run_page(ROOT / "docs" / "guides" / "train-a-judge.md", tmp_path, {"--minutes 20": cheap})

    before = weights(tmp_path / "finding-model")
    after = weights(tmp_path / "judging-model")
    torch.testing.assert_close({name: after[name] for name in before}, before, atol=0, rtol=0)
    assert after["judge.shifts"].any()
    assert not torch.equal(after["judge.known.weight"], Judge().known.weight)


def test_trials_in_bfloat16_see_nearly_what_float32_does(tiny_model):
    model = load_model(tiny_model).model
    side = model.config.size
    photo = {"photo": np.asarray(ToyPhoto(0, 0).open(side).resize((side, side)))[None]}
    exact, rough = (InMemoryBundle(model, trunk_in_bfloat16=each).run("trunk", photo)["maps"] for each in (False, True))
    assert rough.dtype == np.float32
    assert 0 < np.linalg.norm(rough - exact) / np.linalg.norm(exact) < 0.1


def test_a_model_with_no_finder_cannot_get_a_judge(tiny_model, tmp_path):
    products = write_set(tmp_path / "products", dict.fromkeys("abcdefghij", 3))
    message = refusal("namer", "--from", tiny_model, "--data", products, "--out", tmp_path / "model")
    assert "fsm train finder --from" in message
