import contextlib
import os
import shutil
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fewshot_mobile import FsmError
from fewshot_mobile.data import listing
from fewshot_mobile.data.layouts import tfrecords
from fewshot_mobile.data.layouts.tfrecords import RecordPhoto, record_offsets
from fewshot_mobile.data.listing import Listing
from fewshot_mobile.data.sets import open_set, sets_at
from tests.data.copies import crc32c, example, framed, picture, write, write_orbit, write_source
from tests.runtime.pictures import pictures, write_video
from tests.tiny import fsm


def summary(images):
    return {each.name: (each.split, each.group, each.size) for each in images.classes}


def test_orbit_tells_users_apart_and_drops_absent_targets_but_no_context(tmp_path):
    images = open_set(write_orbit(tmp_path))
    assert images.layout == "ORBIT"
    assert [each.name for each in images.only("test").classes] == ["P1/keys", "P1/mug", "P2/cane", "P2/keys"]
    keys = images.classes[0]
    assert (keys.group, [*map(len, keys.recordings)], [*map(len, keys.target_recordings)]) == ("P1", [3], [50, 49])


def test_orbit_without_its_annotations_names_their_archive(tmp_path, caplog):
    open_set(write_orbit(tmp_path))
    assert not caplog.messages
    shutil.rmtree(tmp_path / "annotations")
    open_set(tmp_path)
    (message,) = caplog.messages
    assert "for 8 of its" in message and "orbit_extra_annotations.zip" in message
    assert str(tmp_path / "annotations" / "test" / "P1--keys--clutter--b--1.json") in message


def test_a_large_file_of_records_is_remembered_by_a_few_of_them(tmp_path, monkeypatch):
    monkeypatch.setattr(tfrecords, "MOST_MARKS", 4)
    bodies = [bytes([number]) * (number % 3) for number in range(23)]
    write_source(tmp_path, 1, 0, kind="DatasetSpecification", classes_per_split={"TEST": 1})
    path = tmp_path / "0.tfrecords"
    assert open_set(tmp_path).classes[0].size == 0
    path.write_bytes(b"".join(framed(example(body, 0)) for body in bodies))
    os.utime(path, (0, 0))
    for _ in ("read", "remembered"):
        photos = open_set(tmp_path).classes[0].lazy_photos
        assert [photo.read() for photo in photos] == bodies
        assert [photos[number] for number in range(23)] == list(photos)
    assert Listing(tmp_path).remember(path, None) == [23, [photo.offset for photo in photos[::6]]]
    path.write_bytes(b"")
    with pytest.raises(FsmError, match="cut short"):
        photos[22]


def test_a_flat_meta_dataset_source_gives_its_photos_in_its_splits(tmp_path):
    assert crc32c(b"123456789") == 0xE3069283
    counts, names = {"TEST": 1, "TRAIN": 2, "VALID": 1}, dict(enumerate("abcd"))
    write_source(tmp_path / "dtd", 4, 3, kind="DatasetSpecification", classes_per_split=counts, class_names=names)
    images = open_set(*sets_at(str(tmp_path)))
    assert [each.split for each in images.classes] == ["train", "train", "validation", "test"]
    assert (images.classes[3].name, images.classes[3].photos[2].read()) == ("d", picture(3, 2))
    assert images.classes[3].photos[2].open(24).size == (24, 24)


def test_a_two_level_source_is_split_by_superclass(tmp_path):
    spec = {"superclasses_per_split": {"TRAIN": 1, "VALID": 0, "TEST": 2}, "classes_per_superclass": {0: 2, 1: 1, 2: 1}}
    images = open_set(write_source(tmp_path, 4, 1, kind="BiLevelDatasetSpecification", **spec))
    assert [*summary(images).values()] == [("train", "0", 1), ("train", "0", 1), ("test", "1", 1), ("test", "2", 1)]


def test_a_hierarchy_gives_the_leaves_under_each_node(tmp_path):
    tree = {"root": ["inner", "c"], "inner": ["a", "b"], "a": [], "b": [], "c": []}
    graphs = {"TRAIN": [{"wn_id": node, "children_ids": below} for node, below in tree.items()]}
    graphs["TEST"] = [{"wn_id": "d", "children_ids": []}]
    spec = {"split_subgraphs": graphs, "class_names": dict(enumerate("abcd"))}
    images = open_set(write_source(tmp_path, 4, 1, kind="HierarchicalDatasetSpecification", **spec))
    assert set(images.subtrees) == {frozenset("ab"), frozenset("abc")}
    assert [each.name for each in images.only("test").classes] == ["d"]


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(place=st.integers(0, 2000), flip=st.integers(1, 255), cut=st.booleans())
def test_any_damage_to_a_record_is_reported(tmp_path, place, flip, cut):
    data = bytearray(framed(example(b"an image", 7)))
    (whole := tmp_path / "1.tfrecords").write_bytes(data)
    assert RecordPhoto(whole, *record_offsets(whole)).read() == b"an image"
    place = place % (len(data) - 1) + cut
    data[place] ^= flip
    (path := tmp_path / "0.tfrecords").write_bytes(data[:place] if cut else data)
    with pytest.raises(FsmError, match=r"0\.tfrecords is damaged"):
        RecordPhoto(path, *record_offsets(path)).read()


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(payload=st.binary(max_size=40))
def test_a_record_that_is_no_example_is_reported(tmp_path, payload):
    (tmp_path / "0.tfrecords").write_bytes(framed(example(payload, 7)))
    assert RecordPhoto(tmp_path / "0.tfrecords", 0).read() == payload
    (tmp_path / "0.tfrecords").write_bytes(framed(payload))
    with pytest.raises(FsmError, match="holds no image"):
        RecordPhoto(tmp_path / "0.tfrecords", 0).read()


@pytest.mark.parametrize(
    ("header", "row", "file"),
    [("filename,label", "{0}x.jpg,{0}", "images/{0}x.jpg"), ("class_name,image_name", "{0},{0}x.jpg", "{0}/{0}x.jpg")],
)
def test_both_mini_imagenet_dialects_go_by_their_header(tmp_path, header, row, file):
    for split, label in (("train", "n01"), ("val", "n02"), ("test", "n03")):
        write(tmp_path, {f"{split}.csv": f"{header}\n{row.format(label)}\n", file.format(label): picture(1)})
    images = open_set(tmp_path)
    assert summary(images) == {"n01": ("train", "", 1), "n02": ("validation", "", 1), "n03": ("test", "", 1)}
    assert images.from_imagenet
    assert images.classes[1].photos[0].open(24).size == (24, 24)


def test_a_pickled_set_is_refused(tmp_path):
    for place in (write(tmp_path, {"mini-imagenet-train.pkl": b"\x80\x04."}), tmp_path / "mini-imagenet-train.pkl"):
        with pytest.raises(FsmError, match="is a pickle"):
            open_set(place)


def test_omniglot_is_split_by_its_two_folders(tmp_path):
    names = ["images_background/Greek/character01/1.png", "images_evaluation/Tengwar/character01/1.png"]
    images = open_set(write(tmp_path, dict.fromkeys(names, b"")))
    assert summary(images) == {
        "Greek/character01": ("train", "Greek", 1),
        "Tengwar/character01": ("test", "Tengwar", 1),
    }


def test_shapenet_items_are_split_70_10_20(tmp_path):
    images = open_set(write(tmp_path, {f"026/{item}/{view:02}.png": b"" for item in range(10) for view in range(36)}))
    assert [len(images.only(split).classes) for split in ("train", "validation", "test")] == [7, 1, 2]


def test_split_folders_split_classes_unless_they_share_them(tmp_path):
    write(tmp_path, {"train/cup/1.jpg": b"", "Val/key/1.jpg": b""})
    assert summary(open_set(tmp_path)) == {"cup": ("train", "", 1), "key": ("validation", "", 1)}
    write(tmp_path, {"Val/cup/1.jpg": b""})
    assert summary(open_set(tmp_path)) == {"cup": (None, "", 2), "key": (None, "", 1)}


def test_a_table_of_path_and_label_is_read_as_spreadsheets_save_it(tmp_path):
    table = "\ufeffMy photos\r\n\r\nLabel;PATH\r\ncup;a\\1.jpg\r\n;\r\nkey;2.jpg\r\ncup;3.jpg\r\n"
    write(tmp_path, {"a/1.jpg": b"", "2.jpg": b"", "3.jpg": b"", "mine.csv": table})
    assert summary(open_set(tmp_path / "mine.csv")) == {"cup": (None, "", 2), "key": (None, "", 1)}
    (tmp_path / "2.jpg").unlink()
    with pytest.raises(FsmError, match=r"first 2\.jpg"):
        open_set(tmp_path / "mine.csv")


def test_a_zip_of_videos_and_photos_reads_as_its_folder(tmp_path):
    video = write_video(tmp_path / "clip.mp4", pictures(0, 20))
    with zipfile.ZipFile(tmp_path / "mine.zip", "w") as archive:
        for name in ("things/cup/one.MOV", "things/cup/two.mp4"):
            archive.write(video, name)
        archive.writestr("things/clé/1.jpg", picture(1))
        archive.writestr("__MACOSX/things/._cup", b"")
    key, cup = open_set(tmp_path / "mine.zip").classes
    assert (key.name, key.size, len(cup.recordings)) == ("clé", 1, 2)
    assert cup.size > 4
    assert cup.photos[0].open(72).size == (96, 72)


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("../out.jpg", 1, "leaves"),
        ("/out.jpg", 1, "leaves"),
        ("a\\..\\..\\out.jpg", 1, "leaves"),
        ("a/1", 70 << 20, "grow"),
    ],
)
def test_a_zip_cannot_leave_its_folder_or_fill_the_disk(tmp_path, monkeypatch, name, size, message):
    monkeypatch.setenv("FSM_HOME", str(tmp_path / "home"))
    with zipfile.ZipFile(tmp_path / "bad.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(name, bytes(size))
    with pytest.raises(FsmError, match=message):
        open_set(tmp_path / "bad.zip")
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} <= {"bad.zip", "lock"}


def test_a_second_opening_lists_only_the_folders_that_changed(tmp_path, monkeypatch):
    write(tmp_path, {"cup/1.jpg": b"", "key/1.jpg": b""})
    for folder in (tmp_path, *tmp_path.iterdir()):
        os.utime(folder, (1e9, 1e9))
    open_set(tmp_path)
    write(tmp_path, {"key/2.jpg": b""})
    read, listed = listing._read_folder, set()
    monkeypatch.setattr(listing, "_read_folder", lambda folder: listed.add(folder.name) or read(folder))
    assert [each.size for each in open_set(tmp_path).classes] == [1, 2]
    assert listed == {"key"}


def test_check_names_unreadable_files_and_photos_in_two_splits(tmp_path):
    files = {"train/cup/1.jpg": picture(1), "train/cup/2.jpg": b"junk", "test/key/1.jpg": picture(1)}
    root = write(tmp_path / "mine", files | {"test/key/2.jpg": picture(2)})
    status, output, _ = fsm("data", "check", root, "--sheet", tmp_path / "sheet.png")
    assert status == 1
    assert "train: 1 classes, 2 photos" in output
    assert f"cannot read {root / 'train/cup/2.jpg'}" in output
    assert f"the same photo: {root / 'train/cup/1.jpg'} (train) and {root / 'test/key/1.jpg'} (test)" in output
    assert (tmp_path / "sheet.png").stat().st_size > 500
    for name in ("train/cup/2.jpg", "test/key/1.jpg"):
        (root / name).unlink()
    assert fsm("data", "check", root)[0] == 0


def test_get_lays_out_what_torchvision_fetches_and_leaves_nothing_when_it_cannot(tmp_path, monkeypatch):
    from torchvision.datasets import Omniglot

    def fetch(self):
        write(tmp_path.joinpath(self.root, self._get_target_folder()), {f"{self.background}/character01/1.png": b""})

    def fail(self):
        raise OSError("no route")

    monkeypatch.setattr(Omniglot, "_check_integrity", lambda self: True)
    with contextlib.chdir(tmp_path):
        monkeypatch.setattr(Omniglot, "download", fail)
        assert fsm("data", "get", "omniglot")[2] == "error: cannot download omniglot: no route; check the connection"
        assert not [*tmp_path.iterdir()]
        monkeypatch.setattr(Omniglot, "download", fetch)
        assert fsm("data", "get", "omniglot")[0] == 0
    assert [each.split for each in open_set(tmp_path / "omniglot").classes] == ["train", "test"]
