import hashlib
import io
import logging
import math
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from fewshot_mobile import FsmError, Recognizer
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.learning.recall import Recall
from fewshot_mobile.runtime.photos import copies
from fewshot_mobile.support import prefetch
from tests.runtime.bundles import edit_manifest
from tests.runtime.pictures import encoded, picture, pictures, turned, write_folder, write_video
from tests.runtime.profiles import FIXTURE, entries_of, index_of, rewrite

NAMES = ("keys", "mug", "hat")
ASKED = picture(1, 50)


@pytest.fixture
def trunk_passes(monkeypatch):
    """Gains an entry for each photo that goes through the trunk. The cache folder spares none."""
    monkeypatch.setattr(Recall, "read", lambda *_: None)
    passes, run = [], Bundle.run

    def counting(bundle, graph, tensors):
        passes.extend([graph] * (graph == "trunk"))
        return run(bundle, graph, tensors)

    monkeypatch.setattr(Bundle, "run", counting)
    return passes


def test_new_photos_of_taught_objects_are_named_with_a_box_inside_the_photo(fresh):
    recognizer = fresh(NAMES, count=5)
    for kind, name in enumerate(NAMES):
        answer = recognizer.predict(picture(kind, 50, size=(400, 300)))
        assert answer.label == answer.best == next(iter(answer.scores)) == name
        assert sum(answer.scores.values()) == pytest.approx(1, abs=1e-9)
        assert answer.box == answer.objects[name].box
        for x, y, width, height in (sighting.box for sighting in answer.objects.values()):
            assert 0 <= x < x + width <= 400
            assert 0 <= y < y + height <= 300


def test_strictness_is_the_match_that_a_name_needs(fresh):
    recognizer = fresh(NAMES)
    match = recognizer.predict(ASKED).objects["mug"].match
    assert recognizer.predict(ASKED, strictness=match).label == "mug"
    assert recognizer.predict(ASKED, strictness=math.nextafter(match, 1)).label is None
    for wrong in (-0.1, 50, math.nan):
        with pytest.raises(FsmError, match="from 0 to 1"):
            recognizer.predict(ASKED, wrong)


def test_a_photo_taught_as_none_of_these_loses_its_name_and_no_score_changes(fresh):
    recognizer = fresh(NAMES)
    before = recognizer.predict(ASKED)
    assert recognizer.teach_none(ASKED).added == {None: 1}
    after = recognizer.predict(ASKED)
    assert after.objects["mug"].match < 0.5 * before.objects["mug"].match
    assert (after.label, after.scores) == (None, pytest.approx(before.scores, abs=1e-5))
    assert recognizer.forget_none() == 1
    assert recognizer.predict(ASKED) == before


def test_order_and_the_number_of_calls_change_nothing(fresh):
    lessons = [(name, photo) for kind, name in enumerate(NAMES) for photo in pictures(kind, 3)]
    random.Random(0).shuffle(lessons)
    piecemeal = fresh()
    for name, photo in lessons:
        piecemeal.teach(name, photo)
        piecemeal.predict(ASKED)
    assert piecemeal.predict(ASKED) == fresh(NAMES).predict(ASKED)


def test_forgetting_the_first_object_shifts_no_name_and_forgetting_all_says_so(fresh):
    recognizer, never = fresh(NAMES), fresh()
    recognizer.learn()
    assert recognizer.forget("hat") == 3  # the first by name
    for kind, name in enumerate(NAMES[:2]):
        never.teach(name, pictures(kind, 3))
    assert recognizer.predict(ASKED) == never.predict(ASKED)
    assert recognizer.predict(ASKED).best == "mug"
    for name in NAMES[:2]:
        recognizer.forget(name)
    with pytest.raises(FsmError, match="nothing is taught"):
        recognizer.predict(ASKED)


def test_one_photo_can_be_forgotten_by_giving_it_again(fresh):
    recognizer = fresh(NAMES)
    recognizer.teach("mug", picture(4))
    with pytest.raises(FsmError, match="not among the photos of 'mug'"):
        recognizer.forget("mug", [picture(4), picture(5)])
    assert recognizer.forget("mug", picture(4)) == 1
    assert recognizer.predict(ASKED) == fresh(NAMES).predict(ASKED)


def test_a_saved_profile_answers_the_same_without_relearning_even_after_a_rename(fresh, trunk_passes):
    recognizer = fresh(NAMES)
    recognizer.rename("mug", "a cup")
    recognizer.save()
    expected = recognizer.predict(ASKED)
    trunk_passes.clear()
    assert Recognizer.open(recognizer.path).predict(ASKED) == expected
    assert (expected.best, len(trunk_passes)) == ("a cup", 1)


def test_each_photo_goes_through_the_trunk_once_however_often_the_rest_change(fresh, trunk_passes):
    recognizer = fresh(NAMES)
    recognizer.learn()
    recognizer.teach("pen", pictures(3, 2))
    recognizer.learn()
    recognizer.forget("hat")
    recognizer.save()
    assert len(trunk_passes) == 11


@pytest.mark.parametrize("kind", ["film-linear", "set-distance", "none-distance"])
def test_no_adapter_decodes_a_photo_whose_trunk_output_is_kept(fresh, tiny_bundle, monkeypatch, kind):
    recognizer = fresh(NAMES, count=2, model=tiny_bundle.parent / "kinds" / kind)
    recognizer.learn()
    recognizer.forget("hat")
    monkeypatch.setattr(copies, "decode", None)
    assert sorted(recognizer.predict(ASKED).scores) == ["keys", "mug"]


@pytest.mark.parametrize("budget", ["trunk.CACHE_BYTES", "spooled_tensors.IN_MEMORY"])
def test_answers_are_the_same_past_a_memory_budget_and_with_decoding_on_other_threads(fresh, monkeypatch, budget):
    expected = fresh(NAMES).predict(ASKED)
    monkeypatch.setattr(f"fewshot_mobile.runtime.learning.{budget}", 30_000)
    monkeypatch.setattr(prefetch, "usable_cores", lambda: 4)
    recognizer = fresh(NAMES[:2])
    recognizer.teach("pen", pictures(3, 2))
    recognizer.save()
    recognizer.forget("pen")
    recognizer.teach("hat", pictures(2, 3))
    assert recognizer.predict(ASKED) == expected


@pytest.mark.parametrize("state", [b"junk", b"\x80\x04K\x01.", None], ids=["junk", "pickle", "another task's"])
def test_a_state_that_does_not_fit_is_relearned_even_if_its_hash_is_right(fresh, state, trunk_passes):
    recognizer, other = fresh(NAMES), fresh("ab", file="other.fsm")
    recognizer.save()
    other.save()
    trunk_passes.clear()
    fresh().learn()
    assert trunk_passes == []
    state = state or entries_of(other.path)["state.safetensors"]
    digest = hashlib.sha256(state).hexdigest()
    rewrite(recognizer.path, lambda index: index["state"].update(sha256=digest), {"state.safetensors": state})
    fresh().learn()
    assert len(trunk_passes) == 9
    assert fresh().predict(ASKED) == recognizer.predict(ASKED)


def test_a_profile_opens_under_another_model_says_so_and_relearns(fresh, bundle_copy, caplog, trunk_passes):
    edit_manifest(bundle_copy, lambda manifest: manifest["head"]["settings"].update(whole_ridge=50))
    fresh(NAMES).save()
    trunk_passes.clear()
    with caplog.at_level(logging.WARNING):
        moved = fresh(model=bundle_copy)
    assert f"now learned with {bundle_copy}" in caplog.text
    moved.save()
    assert len(trunk_passes) == 9
    expected = fresh(NAMES, file="new.fsm", model=bundle_copy).predict(ASKED)
    assert Recognizer.open(moved.path).predict(ASKED) == expected


def test_the_profile_of_format_1_is_learned_and_answers(fresh, tmp_path):
    shutil.copy(FIXTURE, tmp_path / "things.fsm")
    index, entries = index_of(FIXTURE), entries_of(FIXTURE)
    recognizer = fresh()
    for record in index["objects"]:
        assert recognizer.predict(entries[record["photos"][0]["file"]]).best == record["name"]


def test_a_rotated_jpeg_gets_the_answer_and_box_of_the_upright_one(fresh):
    recognizer, rotated = fresh(NAMES), turned(picture(0, 50, size=(640, 480)), 6, "JPEG")
    upright = np.rot90(np.asarray(Image.open(io.BytesIO(rotated))), -1)
    assert recognizer.predict(rotated) == recognizer.predict(upright)


@pytest.mark.parametrize("size", [(96, 72), (1, 1), (3000, 1)])
def test_black_photos_of_any_shape_give_finite_scores_taught_or_asked(fresh, size):
    recognizer, black = fresh(["keys"], count=1), Image.new("RGB", size)
    recognizer.teach("night", black)
    for answer in map(recognizer.predict, (black, ASKED)):
        assert np.isfinite([*answer.scores.values(), *(each.match for each in answer.objects.values())]).all()
    assert recognizer.predict(black).best == "night"


@pytest.mark.parametrize(
    "counts",
    [
        [1],
        [1, 2, 3, 5, 8, 13],
        pytest.param([200], marks=pytest.mark.slow),
        pytest.param([200, 136, 1, 1, *[4, 10, 38] * 32], marks=pytest.mark.slow),
    ],
)
def test_any_number_of_objects_and_photos_works(fresh, counts):
    recognizer = fresh()
    for kind, count in enumerate(counts):
        recognizer.teach(f"{kind:02}", pictures(kind, count))
    recognizer.save()
    reopened = fresh()
    assert list(reopened.objects.values()) == counts
    answers = [reopened.predict(picture(kind, 0)) for kind in range(len(counts))]
    assert all(sum(answer.scores.values()) == pytest.approx(1) for answer in answers)
    assert np.mean([int(answer.best) == kind for kind, answer in enumerate(answers)]) >= 0.8


def test_nothing_of_a_photos_metadata_or_file_name_is_stored(fresh, tmp_path):
    exif = Image.Exif()
    exif[271], exif[34853] = "SecretPhone", {1: "N", 2: (52.0, 12.0, 0.0)}
    secrets = {"exif": exif, "comment": "SecretComment", "xmp": b"<x>SecretXmp</x>"}
    picture(0, size=(300, 200)).save(tmp_path / "SecretName.jpg", **secrets)
    recognizer = fresh()
    recognizer.teach("keys", [tmp_path / "SecretName.jpg", Image.open(io.BytesIO(encoded(ASKED, "JPEG", **secrets)))])
    recognizer.save()
    assert b"Secret" not in recognizer.path.read_bytes()
    for photo in index_of(recognizer.path)["objects"][0]["photos"]:
        copy = Image.open(io.BytesIO(entries_of(recognizer.path)[photo["file"]]))
        assert not copy.getexif()
        assert all(key.startswith("jfif") for key in copy.info)


def test_frames_of_a_video_share_a_recording_and_a_video_can_be_asked_about(fresh, tmp_path):
    recognizer, video = fresh(["keys"]), write_video(tmp_path / "mug.mp4", pictures(1, 12), rate=6)
    assert recognizer.teach("mug", [video, picture(1, 99)]).added["mug"] > 3
    recognizer.save()
    *frames, still = (photo["recording"] for photo in index_of(recognizer.path)["objects"][1]["photos"])
    assert (len(set(frames) - {None}), None in frames, still) == (1, False, None)
    assert recognizer.predict(video).best == "mug"


def test_unreadable_photos_are_all_named_and_nothing_is_taught_unless_asked(fresh, tmp_path):
    folder, recognizer = write_folder(tmp_path / "things", ["keys", "mug"]), fresh()
    (folder / "keys/cut.jpg").write_bytes(encoded(ASKED, "JPEG")[:700])
    (folder / "mug/empty.png").touch()
    with pytest.raises(FsmError, match=r"(?s)2 of the 8 files.*cut\.jpg.*empty\.png"):
        recognizer.teach_folder(folder)
    assert recognizer.objects == {}
    lesson = recognizer.teach_folder(folder, skip_unreadable=True)
    assert lesson.added == {"keys": 3, "mug": 3}
    skipped = [advice.photos for advice in lesson.advice if advice.kind == "unreadable"]
    assert skipped == [(str(folder / "keys/cut.jpg"),), (str(folder / "mug/empty.png"),)]


def test_two_recognisers_on_one_profile_end_with_a_state_for_both_their_objects(fresh, trunk_passes):
    first, second = fresh(["keys"]), fresh()
    second.teach("mug", pictures(1, 3))
    first.save()
    second.save()
    trunk_passes.clear()
    answer = fresh().predict(ASKED)
    assert len(trunk_passes) == 1
    assert answer == fresh(NAMES[:2], file="other.fsm").predict(ASKED)


def test_threads_may_ask_while_another_teaches(fresh):
    recognizer = fresh(NAMES[:2])
    possible = [recognizer.predict(ASKED), fresh(NAMES).predict(ASKED)]
    with ThreadPoolExecutor(4) as pool:
        early = pool.map(recognizer.predict, [ASKED] * 20)
        recognizer.teach("hat", pictures(2, 3))
        late = pool.map(recognizer.predict, [ASKED] * 5)
    assert all(answer in possible for answer in early)
    assert list(late) == possible[1:] * 5


def test_a_backup_from_before_a_rename_brings_back_what_was_forgotten_and_no_second_object(fresh, tmp_path):
    recognizer = fresh(NAMES, count=3)
    recognizer.save()
    backup = shutil.copy(recognizer.path, tmp_path / "backup.fsm")
    before = recognizer.predict(ASKED).objects["mug"].match
    recognizer.rename("mug", "cup")
    recognizer.forget("hat")
    assert recognizer.merge(backup) == 3
    assert recognizer.objects == {"cup": 3, "hat": 3, "keys": 3}
    assert recognizer.predict(ASKED).objects["cup"].match == pytest.approx(before, abs=1e-4)
    with pytest.raises(FsmError, match="there is no profile"):
        recognizer.merge(tmp_path / "missing.fsm")
