"""Generated originals, in the layouts that their authors publish."""

import gzip
import io

import numpy as np
import pytest
from PIL import Image

from fewshot_mobile.data.sets import open_set
from tests.data.copies import picture, write
from tests.tiny import fsm

PNG = picture(0, form="PNG")
JPEG = picture(0)
CATEGORIES = ["apple", "car", "cow", "cup", "dog", "horse", "pear", "tomato"]


@pytest.fixture
def subset(tmp_path):
    def make(name, files):
        return fsm("data", "subset", name, write(tmp_path / "original", files), "--out", tmp_path / name)

    return make


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def classes_of(folder, split):
    return [each.name for each in open_set(folder).only(split).classes]


def test_coil_20_has_the_published_test_objects_and_its_views_are_named_by_angle(subset, tmp_path):
    subset("coil20", {f"coil-20-proc/obj{number}__{pose}.png": PNG for number in range(1, 21) for pose in (0, 71)})
    assert classes_of(tmp_path / "coil20", "test") == ["obj02", "obj09", "obj13", "obj14", "obj16"]
    assert names_in(tmp_path / "coil20/obj07") == ["obj7__0.jpg", "obj7__355.jpg"]


def test_eth_80_leaves_out_the_masks_and_splits_by_category(subset, tmp_path):
    objects = [f"{category}{number}" for category in CATEGORIES for number in range(1, 11)]
    large = io.BytesIO()
    Image.new("RGB", (256, 256)).save(large, "PNG")
    views = {f"eth80-cropped256/{name}/{name}-022-090.png": PNG for name in objects}
    views["eth80-cropped256/apple1/apple1-022-090.png"] = large.getvalue()
    subset("eth80", views | {"eth80-cropped256/apple1/maps/apple1-022-090-map.png": PNG})
    assert {name[:-2] for name in classes_of(tmp_path / "eth80", "validation")} == {"cow", "pear"}
    assert {name[:-2] for name in classes_of(tmp_path / "eth80", "test")} == {"car", "cup", "dog"}
    (view,) = (tmp_path / "eth80/apple01").iterdir()
    assert (view.name, Image.open(view).size) == ("apple1-022-090.jpg", (160, 160))


def test_groceries_keep_evenly_spaced_photos_of_two_recordings(subset, tmp_path):
    files = {f"dataset/train/Fruit/F{number}/F{number}_001.jpg": JPEG for number in range(81)}
    files |= {f"dataset/test/Fruit/Apple/F0/F0_{number:03}.jpg": JPEG for number in range(1, 42)}
    subset("grocery", files | {"dataset/val/Fruit/Apple/F0/F0_001.jpg": JPEG})
    assert names_in(tmp_path / "grocery/F0") == ["test", "train"]
    numbers = [int(name[3:6]) for name in names_in(tmp_path / "grocery/F0/test")]
    assert numbers == [1, 3, 6, 9, 11, 14, 17, 20, 22, 25, 28, 31, 33, 36, 39]
    assert [len(classes_of(tmp_path / "grocery", split)) for split in ("train", "validation", "test")] == [49, 12, 20]


def test_caltech_101_leaves_out_faces_and_backgrounds(subset, tmp_path):
    classes = [*(f"c{number}" for number in range(99)), "Faces", "Faces_easy", "BACKGROUND_Google"]
    files = {f"101_ObjectCategories/{name}/image_0001.jpg": JPEG for name in classes}
    assert subset("caltech101", files)[1] == f"Saved {tmp_path / 'caltech101'}: 99 photos.\n"


def test_omniglot_keeps_its_bytes_and_tests_on_its_evaluation_alphabets(subset, tmp_path):
    sizes = {"images_background/Greek": 1620, "images_background/Braille": 1, "images_evaluation/Keble": 2}
    characters = [f"{alphabet}/character{number:02}" for alphabet, size in sizes.items() for number in range(size)]
    subset("omniglot", {f"{character}/0394_07.png": PNG for character in characters})
    assert classes_of(tmp_path / "omniglot", "validation") == ["Braille/character00"]
    assert classes_of(tmp_path / "omniglot", "test") == ["Keble/character00", "Keble/character01"]
    assert (tmp_path / "omniglot/Greek/character05/07.png").read_bytes() == PNG


def test_quick_draw_keeps_each_files_first_drawings(subset, tmp_path):
    (tmp_path / "original").mkdir()
    np.save(tmp_path / "original/The t-shirt.npy", np.arange(40, dtype=np.uint8).repeat(784).reshape(40, 784))
    for number in range(344):
        np.save(tmp_path / f"original/c{number}.npy", np.zeros((1, 784), np.uint8))
    subset("quickdraw", {})
    drawings = sorted((tmp_path / "quickdraw/The_t_shirt").iterdir())
    assert [Image.open(path).getpixel((27, 27)) for path in drawings] == list(range(30))


def mnist_files():
    labels = np.arange(20, dtype=np.uint8) % 10
    drawings = np.arange(20, dtype=np.uint8).repeat(784)
    return {
        "t10k-images-idx3-ubyte.gz": gzip.compress(bytes(16) + drawings.tobytes()),
        "t10k-labels-idx1-ubyte.gz": gzip.compress(bytes(8) + labels.tobytes()),
    }


def test_mnist_is_all_for_testing(subset, tmp_path):
    subset("mnist", mnist_files())
    assert classes_of(tmp_path / "mnist", "test") == list("0123456789")
    assert Image.open(tmp_path / "mnist/3/00013.png").getpixel((0, 0)) == 13


def test_cifar_100_is_read_by_its_fine_labels_and_colour_planes(subset, tmp_path):
    planes = bytes([10] * 1024 + [20] * 1024 + [30] * 1024)
    records = b"".join(bytes([0, label]) + planes for label in reversed(range(100)))
    names = "\n".join(f"c{label}" for label in range(100)).encode()
    subset("cifar100", {"cifar-100-binary/test.bin": records, "cifar-100-binary/fine_label_names.txt": names})
    assert Image.open(tmp_path / "cifar100/c99/00000.png").getpixel((5, 9)) == (10, 20, 30)


COIL = {f"obj{number}__0.png": PNG for number in range(1, 21)}


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("coil20", {"obj1__0.png": PNG}, "holds 1 of the 20 classes of coil20; give the folder that holds all"),
        ("coil20", COIL | {"again/obj3__0.png": PNG}, "holds obj3__0 of obj03 twice"),
        ("coil20", COIL | {"obj9__0.png": b"cut"}, "obj9__0.png"),
        ("mnist", mnist_files() | {"t10k-labels-idx1-ubyte.gz": b"cut"}, "download the two t10k files again"),
        ("cifar100", {"test": b"a pickle"}, "must hold one fine_label_names.txt, and holds 0"),
        ("lego", COIL, "there is no subset lego; choose from: caltech101,"),
    ],
)
def test_a_wrong_original_is_named_and_leaves_nothing(subset, tmp_path, name, files, message):
    status, _, errors = subset(name, files)
    assert status == 1 and message in errors and len(errors.splitlines()) == 1
    assert names_in(tmp_path) == ["original"]
