"""Holds the Python runtime to the data in this folder. README.md gives its form."""

import base64
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fewshot_mobile.runtime.bundle.manifest_checks import parse_manifest
from fewshot_mobile.runtime.coaching import coach, quality
from fewshot_mobile.runtime.coaching.review import held_out_scores
from fewshot_mobile.runtime.heads.protocol import NONE, Scores
from fewshot_mobile.runtime.heads.registry import HEADS
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet
from fewshot_mobile.runtime.naming import reasons
from fewshot_mobile.runtime.photos import copies, shots
from fewshot_mobile.runtime.photos.images import load_photo
from fewshot_mobile.runtime.profile.editing import Profile
from fewshot_mobile.runtime.profile.merging import merge
from fewshot_mobile.runtime.profile.names import clean_name
from fewshot_mobile.runtime.results import DEFAULT_STRICTNESS, prediction_from
from fewshot_mobile.support import limits
from fewshot_mobile.support.documents import stays_inside
from fewshot_mobile.support.errors import FsmError, LimitError

FOLDER = Path(__file__).parent
FIXTURES = FOLDER.parent / "fixtures" / "format1"


def data(name):
    return json.loads((FOLDER / f"{name}.json").read_bytes())


def each(name, key="cases"):
    """Runs a test for each case. A case is known by its first field."""
    cases = data(name)[key]
    assert cases
    return pytest.mark.parametrize("case", cases, ids=lambda case: next(iter(case.values())))


def test_the_limits_and_thresholds_are_the_shared_ones():
    rules = data("rules")
    assert (
        rules["limits"].items()
        >= {
            "photoPixels": limits.PHOTO_PIXELS,
            "photoSide": limits.PHOTO_SIDE,
            "entryGrowth": limits.ENTRY_GROWTH,
            "videoSeconds": limits.VIDEO_SECONDS,
            "objects": limits.OBJECTS,
            "photos": limits.PHOTOS,
            "nameLength": limits.NAME_CHARACTERS,
            "copySide": limits.COPY_SIDE,
            "photoBytes": limits.COPY_BYTES,
            "indexBytes": limits.JSON_BYTES,
            "profileBytes": limits.PROFILE_BYTES,
        }.items()
    )
    assert rules["coaching"] == {
        "darkBelow": quality.DARK_BELOW,
        "blurredBelow": quality.BLURRED_BELOW,
        "repeatsBelow": quality.REPEATS_BELOW,
        "strayBelow": coach.STRAY_BELOW,
        "strayShare": coach.STRAY_SHARE,
        "confusedAbove": coach.CONFUSED_ABOVE,
    }
    assert rules["answers"] == {"strictness": DEFAULT_STRICTNESS}
    assert rules["reasons"] == {
        "vetoedBelow": reasons.VETOED_BELOW,
        "closeFrom": reasons.CLOSE_FROM,
        "plausibleFrom": reasons.PLAUSIBLE_FROM,
    }
    assert rules["copies"]["shortSide"] == copies.SHORT_SIDE


def test_a_copy_is_a_png_up_to_the_shared_size():
    most = data("rules")["copies"]["pngPixels"]
    encoded = [copies.encode(Image.new("RGB", (width, 1))) for width in (most, most + 1)]
    assert [Image.open(io.BytesIO(file)).format for file in encoded] == ["PNG", "JPEG"]


@each("names", "names")
def test_a_name_is_stored_or_refused(case):
    times = case.get("times", 1)
    if case["stored"] is None:
        with pytest.raises(FsmError):
            clean_name(case["typed"] * times)
    else:
        assert clean_name(case["typed"] * times) == case["stored"] * times


@each("names", "paths")
def test_a_path_is_allowed_or_refused(case):
    assert stays_inside(case["path"]) == case["allowed"]


@each("files", "shots")
def test_the_files_of_one_shot(case):
    assert (shots.shot_of(case["photo"]) == shots.shot_of(case["other"])) == case["same"]


@each("files", "formats")
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_a_format_that_is_not_read_is_named(case):
    words = {"rawPhoto": "raw file", "jpegXl": "JPEG XL", None: "damaged"}
    with pytest.raises(FsmError, match=words[case["format"]]):
        load_photo(base64.b64decode(case["file"]))


@each("files", "endings")
def test_a_photo_is_read_only_if_all_of_its_picture_is_there(case):
    file = base64.b64decode(case["file"])
    if case["read"]:
        assert load_photo(file).size == (16, 32)
    else:
        with pytest.raises(FsmError, match="cut short"):
            load_photo(file)


@each("copies", "sizes")
def test_the_size_of_a_copy(case):
    assert list(copies.shrink(Image.new("RGB", (8, 8)), case["photo"]).size) == case["copy"]


def drawn(name):
    picture = next(picture for picture in data("quality")["pictures"] if picture["name"] == name)
    y, x, channel = np.indices((picture["height"], picture["width"], 3))
    levels = np.uint8(picture["levels"])
    return Image.fromarray(levels[(x + 2 * y + channel) % len(levels)])


@each("quality", "pictures")
def test_darkness_and_blur(case):
    look = quality.measure(drawn(case["name"]))
    assert (look.is_dark, look.is_blurred) == (case["dark"], case["blurred"])
    assert look.sharpness == pytest.approx(case["sharpness"], abs=1e-4)


@each("quality", "pairs")
def test_repeats(case):
    first = quality.measure(drawn(case["first"]))
    second = quality.measure(drawn(case["second"]))
    assert first.repeated_in([second.thumbnail]).tolist() == [case["repeats"]]


@each("reasons")
def test_the_reason_for_withholding_a_name(case):
    kept = case["kept"] and np.float32(case["kept"])
    scores = Scores(np.float32(case["scores"]), np.float32(case["match"]), None, kept)
    prediction = prediction_from(scores, "abcd"[: len(case["scores"])], (1, 1), case["strictness"])
    image = drawn(case["picture"]) if case["reason"] else None  # A photo that is named is not measured.
    assert reasons.explained(prediction, scores, image).reason == case["reason"]


class NotingHead:
    """A photo's features are its place. It notes the photos of each fit, and those then scored."""

    def __init__(self):
        self.folds = []

    def fit(self, features, labels):
        self.folds.append((list(features), []))

    def score(self, state, features):
        self.folds[-1][1].append(features)


@each("review", "folds")
def test_a_review_holds_out_each_fold(case):
    head = NotingHead()
    held_out_scores(head, range(len(case["labels"])), case["labels"])
    taught = [place for place, label in enumerate(case["labels"]) if label != NONE]
    assert head.folds == [([place for place in taught if place not in fold], fold) for fold in case["heldOut"]]


@each("review", "findings")
def test_a_review_finds_strays_and_confusable_objects(case):
    labels = case["labels"]
    names = [str(row) for row in range(max(labels) + 1)]
    answers = [one and Scores(np.float32(one["scores"]), np.float32(one["match"]), None) for one in case["answers"]]
    advice = coach.review_advice(names, labels, answers, {place: str(place) for place in range(len(labels))})
    assert [int(one.photos[0]) for one in advice if one.kind == "stray"] == case["strays"]
    assert [list(map(int, one.objects)) for one in advice if one.kind == "confusable"] == case["confusable"]


@each("pooling")
def test_a_head_pools_frames(case):
    frames = [{name: np.float32([values]) for name, values in frame.items()} for frame in case["frames"]]
    assert HEADS[case["head"]]({}).pool(frames)["features"][0] == pytest.approx(case["pooled"], abs=1e-5)


@each("manifests")
def test_a_manifest_is_accepted_or_refused(case):
    path = FIXTURES / case["bundle"] / "manifest.json"
    manifest = json.loads(path.read_bytes())
    for change in case["changes"]:
        *parents, key = change["at"]
        holder = manifest
        for parent in parents:
            holder = holder[parent]
        if "to" in change:
            holder[key] = change["to"]
        else:
            del holder[key]
    text = json.dumps(manifest).encode()
    if case["accepted"]:
        parse_manifest(text, path)
    else:
        with pytest.raises(FsmError):
            parse_manifest(text, path)


def opened(path):
    profile = Profile.open(path, must_exist=True)
    profile.verify()
    return profile


@each("profiles")
def test_a_profile_is_read_and_written_again_or_refused(case, tmp_path):
    path = FOLDER / "profiles" / case["file"]
    assert path.is_file()
    if case["outcome"] in ("refused", "tooLarge"):
        with pytest.raises(FsmError) as refusal:
            opened(path)
        assert isinstance(refusal.value, LimitError) == (case["outcome"] == "tooLarge")
        return
    opened(path).save(tmp_path / "again.fsm")
    assert (tmp_path / "again.fsm").stat().st_size < 2 * path.stat().st_size
    for profile in (opened(path), opened(tmp_path / "again.fsm")):
        taught = TeachingSet.of_profile(profile, {})
        names = {NONE: None, **dict(enumerate(taught.names))}
        assert [[names[photo.label], photo.key] for photo in taught.photos] == case["order"]
        assert (profile.read_state(data("profiles")["bundle"]) is not None) == (case["outcome"] == "restored")
    for name in taught.names:
        opened(path).rename(name, "another")
        assert opened(path).forget(name)


def taught(path, side):
    """A profile, not yet saved, in which a letter is the grey of a photo of one pixel."""
    profile = Profile.open(path)
    for name, letters in [*side["objects"].items(), (None, side["none"])]:
        photos = [profile.hold(copies.encode(Image.new("L", (1, 1), ord(letter))), (1, 1)) for letter in letters]
        if digit := side.get("ids", {}).get(name):
            profile.add_to(digit * 32, name, photos)
        else:
            profile.add(name, photos)
    return profile


def lettered(path):
    def letters(photos):
        return "".join(sorted(chr(copies.decode(profile.read_photo(photo)).getpixel((0, 0))[0]) for photo in photos))

    profile = Profile.open(path)
    objects = {record["name"]: letters(record["photos"]) for record in profile.index.objects}
    return {"objects": objects, "none": letters(profile.index.none)}


@each("merging")
def test_profiles_are_merged(case, tmp_path):
    ours, theirs = (taught(tmp_path / f"{side}.fsm", case[side]) for side in ("ours", "theirs"))
    theirs.save()
    merge(ours, theirs)
    ours.save()
    assert lettered(ours.path) == case["merged"]
    assert merge(ours, theirs) == 0


@each("merging")
def test_two_writers_of_one_file_lose_no_photo(case, tmp_path):
    def photos(side):
        return sorted("".join(side["objects"].values())), side["none"]

    path = tmp_path / "things.fsm"
    for profile in [taught(path, case[side]) for side in ("ours", "theirs")]:
        profile.save()
    if "ids" in case["theirs"]:  # A writer's changes are replayed one by one, which numbers no name.
        assert photos(lettered(path)) == photos(case["merged"])
    else:
        assert lettered(path) == case["merged"]


def profile_with(fields, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("index.json", json.dumps({"kind": "fsm-profile", "format": 1, "objects": [], **fields}))
    return opened(path)


@each("strictness", "stored")
def test_a_stored_strictness_is_used_or_passed_over_and_is_kept(case, tmp_path):
    profile = profile_with(case["fields"], tmp_path / "things.fsm")
    assert profile.index.strictness_for("fast") == case["strictness"]
    profile.save()
    assert opened(profile.path).index.document.items() >= case["fields"].items()


@each("strictness", "merging")
def test_the_strictness_of_merged_profiles(case, tmp_path):
    ours, theirs = (profile_with(case[side], tmp_path / f"{side}.fsm") for side in ("ours", "theirs"))
    merge(ours, theirs)
    ours.save()
    assert opened(ours.path).index.strictness_for("fast") == case["strictness"]
