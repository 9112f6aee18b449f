"""What a Python program may give a recogniser."""

import numpy as np
import pytest

from fewshot_mobile import FsmError, Recognizer
from tests.runtime.pictures import picture, pictures

NAMES = ("keys", "mug", "hat")


@pytest.mark.parametrize("container", [list, tuple, iter])
def test_several_photos_get_the_answers_that_each_gets_alone(fresh, tmp_path, container):
    recognizer = fresh(NAMES)
    picture(2, 50).save(tmp_path / "hat.png")
    photos = [tmp_path / "hat.png", picture(0, 50), np.asarray(picture(1, 50))]
    answers = recognizer.predict(container(photos), strictness=0)
    assert [answer.label for answer in answers] == ["hat", "keys", "mug"]
    assert answers == [recognizer.predict(photo, strictness=0) for photo in photos]
    assert recognizer.predict(container([])) == []


def test_an_unreadable_photo_of_a_list_is_named_by_its_place(fresh):
    with pytest.raises(FsmError, match="cannot read photo 2"):
        fresh(NAMES).predict([picture(0, 50), b"not a photo"])


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("predict", [None], "the photo must be a path, bytes, a Pillow image or a NumPy array, not NoneType"),
        ("predict", [[picture(0, 50), 7]], "photo 2 must be a path, .* not int"),
        ("predict", [[[picture(0, 50)]]], "photo 1 must be a path, .* not list"),
        ("predict", [picture(0, 50), "high"], "strictness must be a number from 0 to 1, not str"),
        ("find", [7], "the photo must be a path"),
        ("teach", [7, pictures(3, 1)], "name must be a string, not int"),
        ("teach", ["pen", 7], "a photo must be a path"),
        ("teach", ["pen", [picture(3, 0), None]], "photo 2 must be a path"),
        ("teach_none", [None], "a photo must be a path"),
        ("teach_folder", [["keys"]], "the folder must be a path, not list"),
        ("forget", [None], "name must be a string"),
        ("forget", ["keys", 1], "a photo must be a path"),
        ("rename", ["keys", 2], "name must be a string"),
        ("merge", [None], "the profile must be a path"),
        ("save", [3], "must be a path, not int"),
        ("set_strictness", ["0.5"], "strictness must be a number"),
    ],
)
def test_a_wrong_type_is_an_fsm_error_and_changes_nothing(fresh, method, arguments, message):
    recognizer = fresh(["keys"], count=1)
    with pytest.raises(FsmError, match=message) as caught:
        getattr(recognizer, method)(*arguments)
    assert isinstance(caught.value, TypeError)
    assert recognizer.objects == {"keys": 1}


@pytest.mark.parametrize("wrong", ["profile", "model", "progress"])
def test_opening_names_an_argument_of_the_wrong_type(tiny_bundle, tmp_path, wrong):
    with pytest.raises(FsmError, match=f"{wrong} must be"):
        Recognizer.open(**{"profile": tmp_path / "things.fsm", "model": tiny_bundle, wrong: 7})
