"""The strictness that a profile stores. tests/conformance has the rules that the other runtimes share."""

import math

import pytest

from fewshot_mobile import FsmError, Recognizer
from fewshot_mobile.runtime import recognizer as recognizer_module
from fewshot_mobile.runtime.profile.editing import Profile
from fewshot_mobile.runtime.profile.recovery import recover
from tests.runtime.bundles import edit_manifest
from tests.runtime.commands import PROFILE
from tests.runtime.pictures import picture, pictures
from tests.runtime.profiles import entries_of, flip_byte_of, index_of, rewrite

ASKED = picture(0, 50)


@pytest.fixture
def strict(fresh):
    recognizer = fresh(["keys", "mug"])
    recognizer.set_strictness(1)
    recognizer.save()
    return recognizer


def test_it_holds_unless_one_is_given_and_until_it_is_reset(strict, fresh):
    recognizer = fresh()
    assert (recognizer.strictness, recognizer.predict(ASKED).label) == (1, None)
    assert recognizer.predict(ASKED, 0.5).label == recognizer.predict(ASKED, strictness=0).label == "keys"
    recognizer.set_strictness(None)
    assert (recognizer.strictness, recognizer.predict(ASKED).label, fresh().strictness) == (0.5, "keys", 1)
    recognizer.save()
    assert fresh().strictness == 0.5


def test_finding_and_following_use_it(strict, monkeypatch):
    used = []

    class Search:
        def __init__(self, *arguments):
            used.append(arguments[-1])

        def find(self, photo):
            return []

    monkeypatch.setattr(recognizer_module.finder_graphs, "require", lambda manifest: None)
    monkeypatch.setattr(recognizer_module, "Search", Search)
    monkeypatch.setattr(recognizer_module, "Follower", lambda search: None)
    for given in ((), (None, 0)):
        strict.find(ASKED, *given)
        strict.follow(*given)
    assert used == [1, 1, 0, 0]


def test_the_commands_use_it(fsm, taught):
    rewrite(PROFILE, lambda index: index.update(calibration={"strictness": 1, "model": "tiny"}))
    for command in ("predict", "suggest"):
        assert fsm(command, "keys.png", "--json").lines[0]["label"] is None
    assert fsm("predict", "keys.png", "--json", "--strictness", 0.5).lines[0]["label"] == "keys"
    assert fsm("objects").err == "The strictness is 1.0 under the model tiny.\n"
    assert "The strictness stays 1.0" in fsm("teach", "keys.png", "--name", "keys").err


@pytest.mark.parametrize("wild", [-0.1, 50, math.nan])
def test_a_wild_one_is_not_stored(strict, wild):
    with pytest.raises(FsmError, match="from 0 to 1"):
        strict.set_strictness(wild)
    assert strict.strictness == 1


def test_it_outlasts_teaching_renaming_and_forgetting(strict, fresh):
    strict.teach("hat", pictures(2, 2))
    strict.rename("keys", "key")
    strict.forget("mug")
    strict.save()
    assert fresh().strictness == 1


def test_setting_it_relearns_nothing(strict, tiny_bundle):
    recognizer = Recognizer.open(strict.path, tiny_bundle, progress=lambda *step: pytest.fail("it relearned"))
    recognizer.set_strictness(0.3)
    recognizer.save()


def test_of_two_programs_the_last_to_save_one_wins_and_neither_loses_anything_else(strict, fresh):
    teacher, first, second = fresh(), fresh(), fresh()
    teacher.teach("hat", pictures(2, 2))
    second.set_strictness(0.2)
    first.set_strictness(0.7)
    for writer, expected in ((first, 0.7), (teacher, 0.7), (second, 0.2), (first, 0.2)):
        writer.save()
        assert fresh().strictness == writer.strictness == expected
    assert "hat" in fresh().objects


def test_a_merge_does_not_replace_one_that_another_program_has_just_saved(strict, fresh):
    merger, calibrator = fresh(["hat"], file="other.fsm"), fresh(file="other.fsm")
    merger.merge(strict.path)
    assert merger.strictness == 1
    calibrator.set_strictness(0.3)
    calibrator.save()
    merger.save()
    assert merger.strictness == 0.3


def test_another_model_says_once_that_it_uses_the_default_and_leaves_it_for_its_own(strict, fresh, bundle_copy, caplog):
    other = fresh(model=edit_manifest(bundle_copy, lambda manifest: manifest["model"].update(name="other")))
    other.predict(ASKED, strictness=0.5)
    assert "calibrated" not in caplog.text
    assert (other.strictness, other.predict(ASKED).label, other.predict(ASKED).label) == (0.5, "keys", "keys")
    assert caplog.text.count("was calibrated for the model tiny, so other uses a strictness of 0.5") == 1
    other.save()
    assert fresh().strictness == 1


def test_another_export_of_the_same_model_uses_it(strict, fresh, bundle_copy):
    other = fresh(model=edit_manifest(bundle_copy, lambda manifest: manifest.update(exporter="another")))
    assert other.predict(ASKED).label is None


@pytest.mark.parametrize("index_is_whole", [True, False])
def test_recovery_keeps_it_if_the_index_is_whole(strict, tmp_path, index_is_whole):
    photo = entries_of(strict.path)[index_of(strict.path)["objects"][0]["photos"][0]["file"]]
    flip_byte_of(strict.path, photo if index_is_whole else b"fsm-profile")
    recover(strict.path, tmp_path / "new.fsm")
    assert Profile.open(tmp_path / "new.fsm").index.strictness_for("tiny") == (1 if index_is_whole else 0.5)
