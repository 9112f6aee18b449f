import logging
import shutil
import sys

import pytest

from fewshot_mobile import FsmError
from fewshot_mobile.runtime.photos.folders import list_photos
from fewshot_mobile.runtime.photos.images import load_photo
from fewshot_mobile.runtime.photos.intake import objects_in, sources_of
from tests.runtime.pictures import encoded, picture, pictures, write_folder, write_video

JPEG = encoded(picture(0), "JPEG")


def lay_out(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def listed(folder, **options):
    return [path.relative_to(folder).as_posix() for path in list_photos(folder, **options)]


def test_what_macs_windows_and_phones_leave_behind_is_passed_over(tmp_path):
    wanted = ["IMG_1.JPG", "deep/er/2.jpeg", "misnamed.mov", "no extension", "鍵.jpg"]
    pictures_to_skip = ["._IMG_1.JPG", ".thumbnails/1.jpg", "__MACOSX/a.jpg", "@eaDir/a.jpg", "GOPR1.THM", "IMG_1.DNG"]
    others = [".DS_Store", "Thumbs.db", "desktop.ini", "IMG_1.AAE", "IMG_1.JPG.json", "notes.txt", ".nomedia"]
    lay_out(tmp_path, dict.fromkeys(wanted + pictures_to_skip, JPEG) | dict.fromkeys(others, b"BMW keys"))
    assert listed(tmp_path) == wanted


def test_a_file_named_like_a_photo_is_listed_though_it_cannot_be_read(tmp_path):
    lay_out(tmp_path, {".IMG_2.HEIC.icloud": b"bplist", "empty.jpg": b"", "raw.CR2": b"?", "zeros.mov": bytes(9)})
    assert listed(tmp_path, videos=True) == [".IMG_2.HEIC.icloud", "empty.jpg", "raw.CR2", "zeros.mov"]
    with pytest.raises(FsmError, match="still in iCloud"):
        load_photo(tmp_path / ".IMG_2.HEIC.icloud")


def test_videos_are_listed_when_asked_but_not_the_clip_of_a_live_photo(tmp_path):
    lay_out(tmp_path, {"live.jpg": JPEG, "keys.jpg": JPEG})
    write_video(tmp_path / "live.MOV", pictures(0, 6), rate=2)
    write_video(tmp_path / "keys.mp4", pictures(0, 12), rate=2)
    assert listed(tmp_path) == ["keys.jpg", "live.jpg"]
    assert listed(tmp_path, videos=True) == ["keys.jpg", "keys.mp4", "live.jpg"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege on Windows")
def test_links_are_followed_but_not_round_in_circles(tmp_path):
    lay_out(tmp_path, {"elsewhere/a.jpg": JPEG, "top/b.jpg": JPEG})
    (tmp_path / "top/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "top/up").symlink_to(tmp_path / "top")
    (tmp_path / "top/self").symlink_to(tmp_path / "top/self")
    (tmp_path / "top/broken.jpg").symlink_to(tmp_path / "gone")
    assert listed(tmp_path / "top") == ["b.jpg", "broken.jpg", "linked/a.jpg"]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FsmError, match=r"there is no folder .*nowhere"):
        list_photos(tmp_path / "nowhere")


def test_subfolders_that_differ_in_spaces_or_the_form_of_an_accent_are_one_object(tmp_path):
    write_folder(tmp_path, ["cl\u00e9", " cle\u0301", "Mug"], count=2)
    assert {name: len(photos) for name, photos in objects_in(tmp_path).items()} == {"cl\u00e9": 4, "Mug": 2}


def test_a_photo_outside_every_objects_subfolder_is_not_dropped_in_silence(tmp_path):
    lay_out(write_folder(tmp_path, ["keys"]), {"loose.jpg": JPEG})
    with pytest.raises(FsmError, match=r"loose\.jpg.*--name"):
        objects_in(tmp_path)


def test_an_objects_folder_with_no_photos_is_named(tmp_path):
    lay_out(write_folder(tmp_path, ["keys"]), {"mug/.DS_Store": b""})
    with pytest.raises(FsmError, match="mug has no photos"):
        objects_in(tmp_path)


@pytest.mark.parametrize(
    ("photo", "raw"),
    [
        ("PXL_1.RAW-01.COVER.jpg", "PXL_1.RAW-02.ORIGINAL.dng"),
        ("PXL_1.RAW-01.MP.COVER.jpg", "PXL_1.RAW-02.ORIGINAL.dng"),
        ("PXL_1.MP.jpg", "PXL_1.dng"),
        ("IMG_1.JPG", "IMG_1.PEF"),
        ("IMG_1.CR3.jpg", "IMG_1.CR3"),
    ],
)
def test_a_raw_file_beside_its_photo_is_passed_over_with_a_note(tmp_path, caplog, photo, raw):
    caplog.set_level(logging.INFO, "fewshot_mobile")
    lay_out(tmp_path / "keys", {photo: JPEG, raw: encoded(picture(0), "TIFF")})
    assert listed(tmp_path) == [f"keys/{photo}"]
    as_a_shell_gives_them = sorted(tmp_path.glob("keys/*"))
    for sources in (objects_in(tmp_path)["keys"], sources_of(tmp_path), sources_of(as_a_shell_gives_them)):
        assert [source.label for source in sources] == [str(tmp_path / "keys" / photo)]
    note = f"Passed over 1 raw file, such as {tmp_path / 'keys' / raw}, for the photo of the same shot."
    assert caplog.messages == [note] * 3


def test_the_raw_file_of_another_shot_or_folder_is_not_passed_over(tmp_path):
    names = ["PXL_1.MP.jpg", "PXL_2.dng", "day.1.jpg", "day.2.dng", "raw/PXL_1.dng"]
    lay_out(tmp_path, dict.fromkeys(names, JPEG))
    assert listed(tmp_path) == names


@pytest.mark.parametrize(
    ("photo", "clip"),
    [("PXL_1.MP.jpg", "PXL_1.MP"), ("IMG_1.JPG", "IMG_1_HEVC.MOV"), ("IMG_1.HEIC", "IMG_1.HEIC.MOV")],
)
def test_the_moving_part_of_a_photo_is_passed_over_however_it_is_named(tmp_path, photo, clip):
    write_video(tmp_path / clip, pictures(0, 6), rate=2)
    assert listed(tmp_path, videos=True) == [clip]
    lay_out(tmp_path, {photo: JPEG})
    assert listed(tmp_path, videos=True) == [photo]


@pytest.mark.parametrize(
    ("files", "remedy"),
    [
        (["train/can/1.jpg", "valid/can/2.jpg", "test/can/3.jpg"], "such as .*train$"),
        (["Train/can/1.jpg", "Test/2.jpg", "extra/3.jpg"], "such as .*Train$"),
        (["training_set/can/1.jpg", "test_set/can/2.jpg"], "such as .*training_set$"),
        (["train/can/1.jpg"], "such as .*train$"),
        (["train/1.jpg", "train/_classes.csv", "test/2.jpg", "test/_classes.csv"], "subfolder named for it"),
    ],
)
def test_a_split_is_never_taught_as_an_object(tmp_path, files, remedy):
    lay_out(tmp_path, dict.fromkeys(files, JPEG))
    with pytest.raises(FsmError, match=f"is divided into splits.*{remedy}"):
        objects_in(tmp_path)


@pytest.mark.parametrize("names", [["train"], ["car", "train"], ["car", "test", "train"]])
def test_a_toy_train_is_an_object(tmp_path, names):
    assert list(objects_in(write_folder(tmp_path, names, count=1))) == names


@pytest.mark.parametrize("options", [(), ("--name", "keys")])
def test_teach_says_to_unpack_a_zip(fsm, tiny_bundle, options):
    outcome = fsm("teach", shutil.make_archive("zipped", "zip", "things"), "--model", tiny_bundle, *options)
    assert outcome.status == 1
    assert "a zip; unpack it" in outcome.err
