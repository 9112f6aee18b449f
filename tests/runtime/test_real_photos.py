"""The default model on real photos: objects from a validation split, rooms, and files as phones save them."""

import csv
import io

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from fewshot_mobile import Recognizer
from fewshot_mobile.runtime.photos.images import decode_photo, prepare
from tests.runtime.pictures import difference

pytestmark = pytest.mark.slow

TOLERANCE = 0.03  # on scores and matches; docs/guides/teach.md states it
ROOMS = ("ph_autoshop_01", "ph_brown_photostudio_02", "ph_empty_warehouse_01", "ph_thatch_chapel")
PHONE_SIZES = {
    "iphone13promax_kitchen.HEIC": (3024, 4032),
    "iphone11promax_flower.HEIC": (2566, 3313),
    "iphone8plus_arrow.heic": (3024, 4032),
    "nokia83_street.heif": (4608, 3456),
    "jolla_leaf.jpg": (3264, 2448),
    "dog_orientation6_xmp.jpg": (3024, 4032),
    "iphone13mini_p3_mpo.jpg": (384, 512),
    "pixel4a_paris.avif": (403, 302),
    "stereo_pond.mpo": (640, 480),
    "cmyk.jpg": (100, 100),
    "palette_alpha.png": (162, 150),
    "flower.webp": (480, 360),
    "alpha.webp": (200, 150),
    "rgb_16bit.png": (128, 128),
    "grey_16bit.png": (128, 128),
}


@pytest.fixture(scope="module")
def objects(shared_set):
    """The photos of five objects in cluttered scenes."""
    folder = shared_set("instre")
    with (folder / "splits.csv").open(newline="") as table:
        names = sorted(row["class"] for row in csv.DictReader(table) if row["split"] == "validation")
    return {name: sorted((folder / name).iterdir()) for name in names[:5]}


@pytest.fixture(scope="module")
def taught(objects, tmp_path_factory):
    def teach(count):
        recognizer = Recognizer.open(tmp_path_factory.mktemp("real") / "things.fsm")
        for name in list(objects)[:count]:
            recognizer.teach(name, objects[name][:5])
        return recognizer

    return {count: teach(count) for count in (1, 3, 5)}


@pytest.mark.parametrize("count", [1, 3])
def test_an_empty_room_gets_no_name_and_the_objects_do(taught, objects, shared_set, count):
    rooms = [photo for room in ROOMS for photo in sorted(shared_set("backgrounds").glob(f"{room}_y*"))[::4]]
    assert [taught[count].predict(room).label for room in rooms] == [None] * 12
    named = [
        taught[count].predict(photo).label == name for name in taught[count].objects for photo in objects[name][5:]
    ]
    assert np.mean(named) >= 0.5


def test_two_objects_in_one_frame_both_rank_above_the_rest_each_on_its_side(taught, objects):
    names = list(objects)
    for pair in zip(names, names[1:] + names[:1], strict=True):
        frame = np.hstack([ImageOps.fit(Image.open(objects[name][5]), (224, 256)) for name in pair])
        answer = taught[5].predict(frame)
        assert set(list(answer.scores)[:2]) == set(pair)
        left, right = (answer.objects[name].box for name in pair)
        assert left.x + left.width / 2 < 224 < right.x + right.width / 2


def upright_srgb(path):
    """Made at full size, without the runtime's code."""
    import pi_heif

    original = pi_heif.open_heif(path).to_pillow() if "hei" in path.suffix.lower() else Image.open(path)
    image = ImageOps.exif_transpose(original)
    if image.mode == "I;16":
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    if profile := original.info.get("icc_profile"):
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"))
    return image


@pytest.mark.parametrize("name", PHONE_SIZES)
def test_each_phone_file_gets_the_answer_of_its_upright_srgb_copy(taught, shared_set, name):
    path = shared_set("phone_files") / name
    decoded, copy = decode_photo(path, at_least=512), upright_srgb(path)
    assert (decoded.size, decoded.image.info) == (PHONE_SIZES[name], {})
    assert difference(prepare(decoded.image, 224), prepare(copy, 224)) < 1
    answer, expected = (taught[5].predict(photo) for photo in (decoded, copy))
    assert (answer.label, answer.scores) == (expected.label, pytest.approx(expected.scores, abs=TOLERANCE))
    for each, sighting in expected.objects.items():
        assert answer.objects[each].match == pytest.approx(sighting.match, abs=TOLERANCE)
