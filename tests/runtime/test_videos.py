import errno
import struct
import subprocess
import sys
from fractions import Fraction

import pytest
from PIL import ImageFilter, ImageOps

from fewshot_mobile import FsmError
from fewshot_mobile.runtime.photos import videos
from fewshot_mobile.runtime.photos.images import load_photo
from tests.runtime.pictures import difference, picture, pictures, write_video


def both_readings(path):
    """The first frame for teaching, and the first for following."""
    return videos.read_frames(path, 512)[0], next(videos.stream_frames(path, 512, 4))[1]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, -90, 180])
def test_a_rotated_or_mirrored_video_gives_upright_frames(tmp_path, rotation, mirrored):
    stored = (ImageOps.mirror(picture(0)) if mirrored else picture(0)).rotate(-rotation, expand=True)
    for frame in both_readings(write_video(tmp_path / "a.mp4", [stored] * 3, rotation=rotation, mirrored=mirrored)):
        assert frame.size == picture(0).size
        assert difference(frame.image, picture(0)) < 4


@pytest.mark.parametrize("rotation", [0, 90])
def test_pixels_that_are_not_square_are_stretched_as_a_player_does(tmp_path, rotation):
    shown = picture(0).rotate(-rotation, expand=True)
    stored = shown.resize((shown.width * 3 // 4, shown.height))
    path = write_video(tmp_path / "a.mp4", [stored] * 3, rotation=rotation, pixel_width=Fraction(4, 3))
    for frame in both_readings(path):
        assert frame.size == picture(0).size
        assert difference(frame.image, picture(0)) < 4


@pytest.mark.parametrize("stated_seconds", [0.1, 1, 60, 7200])
def test_a_header_that_misstates_the_length_changes_no_frame(tmp_path, stated_seconds):
    path = write_video(tmp_path / "a.mp4", [picture(0, view // 4).rotate(view // 4 * 90) for view in range(32)])
    honest = [frame.image.tobytes() for frame in videos.read_frames(path, 512)]
    data = bytearray(path.read_bytes())
    for box in (b"mvhd", b"mdhd"):
        at = data.index(box) + 16  # its units a second, and then its length in them
        struct.pack_into(">I", data, at + 4, round(stated_seconds * struct.unpack_from(">I", data, at)[0]))
    path.write_bytes(data)
    assert len(honest) == 8
    assert [frame.image.tobytes() for frame in videos.read_frames(path, 512)] == honest


@pytest.mark.parametrize("form", ["mp4", "mov", "avi"])
def test_a_tag_that_is_not_utf8_changes_no_frame(tmp_path, form):
    path = write_video(tmp_path / "a.video", pictures(0, 10), form=form)
    clean, data = videos.read_frames(path, 512), path.read_bytes()
    assert b"Lavf" in data  # The name of the program that wrote it.
    path.write_bytes(data.replace(b"Lavf", "café".encode("latin-1")))
    assert videos.read_frames(path, 512) == clean


def test_an_iphones_portrait_video_stands_up(shared_set):
    frames = videos.read_frames(shared_set("phone_files") / "iphone6s_portrait.mov", 512)
    assert {(frame.size, frame.image.size) for frame in frames} == {((720, 1280), (512, 910))}


@pytest.mark.parametrize(
    ("form", "codec"), [("mov", "mpeg4"), ("webm", "libvpx"), ("avi", "mpeg4"), ("mpegts", "mpeg2video")]
)
def test_a_video_is_read_by_its_content(tmp_path, form, codec):
    path = write_video(tmp_path / "a.jpg", pictures(0, 30), rate=25, form=form, codec=codec)
    assert len(videos.read_frames(path, 512)) >= 2


def test_a_long_video_gives_its_sharp_frames_from_start_to_end(tmp_path):
    sharp = pictures(1, 48)
    shaky = [
        frame if place % 4 == 2 else frame.filter(ImageFilter.GaussianBlur(3)) for place, frame in enumerate(sharp)
    ]
    frames = videos.read_frames(write_video(tmp_path / "a.mp4", shaky, rate=4), 512)
    places = [min(range(48), key=lambda place: difference(frame.image, sharp[place])) for frame in frames]
    assert sorted(places) == list(range(2, 48, 4))


def test_a_video_of_a_still_scene_gives_one_frame(tmp_path):
    assert len(videos.read_frames(write_video(tmp_path / "a.mp4", [picture(0)] * 40), 512)) == 1


def test_a_video_past_the_limit_is_refused(tmp_path):
    assert videos.read_frames(write_video(tmp_path / "short.mp4", pictures(0, 9), rate=Fraction(1, 60)), 512)
    path = write_video(tmp_path / "long.mp4", pictures(0, 12), rate=Fraction(1, 60))
    with pytest.raises(FsmError, match=r"long\.mp4: it lasts 720 seconds, past the limit of 600"):
        videos.read_frames(path, 512)


def test_a_video_that_is_cut_short_is_named(tmp_path):
    path = write_video(tmp_path / "cut.mp4", pictures(0, 10))
    assert videos.read_frames(path, 512)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(FsmError, match=r"cut\.mp4: it is damaged or cut short"):
        videos.read_frames(path, 512)


def test_a_video_on_a_failing_disk_is_not_called_damaged(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.EIO, "Input/output error")

    path = write_video(tmp_path / "a.mp4", pictures(0, 3))
    monkeypatch.setattr("av.open", fail)
    with pytest.raises(FsmError, match=r"a\.mp4: Input/output error$"):
        videos.read_frames(path, 512)


def test_a_playlist_is_not_followed(tmp_path):
    assert videos.read_frames(write_video(tmp_path / "private.mp4", pictures(0, 3)), 512)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(FsmError, match="not a MOV"):
        videos.read_frames(tmp_path / "list.mp4", 512)


def test_a_video_is_not_taken_for_a_photo(tmp_path):
    with pytest.raises(FsmError, match="it is a video"):
        load_photo(write_video(tmp_path / "a.mp4", pictures(0, 3)))


FORKING = """
import os, signal, sys
from pathlib import Path
from fewshot_mobile.runtime.photos.videos import read_frames
read_frames(Path(sys.argv[1]), 512)
if not os.fork():
    signal.alarm(30)
    os._exit(len(read_frames(Path(sys.argv[1]), 512)))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")
def test_a_process_that_is_forked_after_reading_a_video_can_read_one(tmp_path):
    command = [sys.executable, "-c", FORKING, write_video(tmp_path / "a.mp4", [picture(0)] * 3)]
    assert subprocess.run(command, capture_output=True, text=True, timeout=120).stdout == "1\n"
