"""What a user may rely on, with a tiny model that has a judge. Its weights are random, so any change shows."""

import numpy as np
import pytest
from PIL import Image

from fewshot_mobile import Recognizer
from fewshot_mobile.runtime import recognizer as recognizer_module
from fewshot_mobile.runtime.learning import pipeline
from tests.runtime.pictures import picture, pictures

pytestmark = pytest.mark.slow

THINGS = {"keys": pictures(0, 3), "mug": pictures(1, 2), "hat": pictures(2, 1)}
NONE = pictures(None, 2)
ASKED = [picture(0, 50), picture(1, 50).point(lambda value: value // 3), picture(4, 50)]


@pytest.fixture(scope="module")
def in_memory():
    from fewshot_mobile.models.in_memory import InMemoryBundle
    from tests.export.families import untrained_namer

    bundle = InMemoryBundle(untrained_namer("resnet", size=64).model)
    bundle.hash = "0" * 64
    return bundle


@pytest.fixture
def open_profile(in_memory, tmp_path, monkeypatch):
    monkeypatch.setattr(recognizer_module, "open_bundle_for", lambda *_: in_memory)
    return lambda name: Recognizer.open(tmp_path / f"{name}.fsm")


@pytest.fixture
def taught(open_profile):
    recognizer = open_profile("taught")
    for name, photos in THINGS.items():
        recognizer.teach(name, photos)
    recognizer.teach_none(NONE)
    return recognizer


def answers(recognizer):
    return [recognizer.predict(photo) for photo in ASKED]


def test_the_order_of_teaching_does_not_matter(taught, open_profile):
    other = open_profile("other")
    other.teach_none(NONE[::-1])
    for name in reversed(THINGS):
        for photo in THINGS[name][::-1]:
            other.teach(name, [photo])
            other.learn()
    assert answers(other) == answers(taught)


def test_forgetting_is_exact(taught):
    before = answers(taught)
    taught.teach("cup", pictures(3, 2))
    taught.teach("mug", [picture(1, 7)])
    taught.teach_none([picture(4, 7)])
    assert answers(taught) != before
    taught.forget("cup")
    taught.forget("mug", [picture(1, 7)])
    taught.forget_none([picture(4, 7)])
    assert answers(taught) == before


def test_a_saved_profile_answers_alike_without_learning_again(taught, open_profile, monkeypatch):
    taught.save()
    monkeypatch.delattr(pipeline, "learn")
    assert answers(open_profile("taught")) == answers(taught)


@pytest.mark.parametrize(("size", "shade"), [((1, 1), 90), ((4000, 2), 90), ((3, 3000), 255), ((64, 48), 0)])
def test_odd_photos_can_be_taught_and_named(open_profile, size, shade):
    odd = Image.new("RGB", size, (shade,) * 3)
    recognizer = open_profile("odd")
    for name, photos in [("odd", [odd]), ("odd", [picture(0)]), ("mug", [picture(1)])]:
        recognizer.teach(name, photos)
        prediction = recognizer.predict(odd)
        x, y, width, height = prediction.box
        assert 0 <= x < x + width <= size[0] and 0 <= y < y + height <= size[1]
        assert np.isfinite([each.match for each in prediction.objects.values()]).all()
