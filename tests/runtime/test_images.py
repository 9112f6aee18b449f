import io
import re
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from fewshot_mobile import FsmError
from fewshot_mobile.runtime.photos import colour, copies
from fewshot_mobile.runtime.photos.images import decode_photo, load_photo, prepare
from tests.conftest import ROOT
from tests.guides import samples
from tests.runtime.pictures import STORED, difference, encoded, picture, turned


def png_claiming(width, height):
    data = bytearray(encoded(picture(0)))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_rotation_comes_out_upright(form, orientation):
    upright = picture(0)
    options = {} if form in ("PNG", "TIFF") else {"quality": 95}
    decoded = decode_photo(turned(upright, orientation, form, **options))
    assert decoded.size == decoded.image.size == upright.size
    assert difference(decoded.image, upright) < 2.5
    assert (decoded.image.info, dict(decoded.image.getexif())) == ({}, {})


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "PPM"])
def test_a_photo_is_read_by_its_content_whatever_its_name(tmp_path, form):
    (tmp_path / "photo.txt").write_bytes(encoded(picture(1), form))
    assert difference(load_photo(tmp_path / "photo.txt"), picture(1)) < 5


def test_paths_bytes_images_and_arrays_give_the_same_pixels(tmp_path):
    picture(0).save(tmp_path / "a.png")
    for source in (tmp_path / "a.png", str(tmp_path / "a.png"), encoded(picture(0)), picture(0), np.array(picture(0))):
        assert load_photo(source).tobytes() == picture(0).tobytes()


def test_an_open_pillow_image_is_turned_upright_once_and_left_as_it_was():
    opened = Image.open(io.BytesIO(turned(picture(0), 6, "PNG")))
    assert load_photo(load_photo(opened)).tobytes() == picture(0).tobytes()
    assert opened.getexif()[274] == 6


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_is_laid_over_white(mode):
    image = Image.new("RGBA", (8, 8), (0, 0, 0, 0))
    image.putpixel((1, 1), (0, 0, 0, 255))
    loaded = load_photo(encoded(image.convert(mode)))
    assert (loaded.getpixel((0, 0)), loaded.getpixel((1, 1))) == ((255, 255, 255), (0, 0, 0))


def test_sixteen_bit_grey_is_scaled_and_not_clipped():
    levels = np.array([[0, 257 * 100, 65535]], np.uint16)
    assert np.asarray(load_photo(encoded(Image.fromarray(levels))))[0, :, 0].tolist() == [0, 100, 255]


def test_cmyk_keeps_its_colours():
    assert difference(load_photo(encoded(picture(0).convert("CMYK"), "JPEG", quality=95)), picture(0)) < 3


def test_broken_colour_profile_and_exif_do_not_spoil_a_photo():
    data = encoded(picture(0), icc_profile=b"not a profile", exif=b"Exif\0\0not exif")
    assert load_photo(data).tobytes() == picture(0).tobytes()


def test_display_p3_code_points_are_converted():
    # The red of sRGB, as Display P3 writes it.
    converted = colour.from_code_points(Image.new("RGB", (1, 1), (234, 51, 35)), primaries=12, transfer=13)
    assert converted.getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=3)


def test_an_avif_in_display_p3_is_converted():
    data = encoded(Image.new("RGB", (16, 16), (200, 80, 60)), "AVIF", quality=100)
    assert b"colrnclx\0\x01" in data
    loaded = load_photo(data.replace(b"colrnclx\0\x01", b"colrnclx\0\x0c"))
    assert loaded.getpixel((8, 8)) == pytest.approx((216, 69, 50), abs=3)


@pytest.mark.parametrize(("transfer", "signal"), [(16, 0.38), (18, 0.38)])
def test_the_grey_card_of_an_hdr_picture_becomes_middle_grey(transfer, signal):
    grey = Image.new("RGB", (1, 1), (round(255 * signal),) * 3)
    assert colour.from_code_points(grey, 9, transfer).getpixel((0, 0)) == pytest.approx((100,) * 3, abs=4)


@pytest.mark.parametrize("shape", [(260, 200), (128, 72), (72, 128), (700, 90)])
def test_the_resize_is_the_one_that_the_guide_spells_out(shape):
    (spelt_out,) = (sample for sample in samples(ROOT / "docs/guides/anywhere.md") if "def resize" in sample.code)
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    port = {"np": np}
    exec(spelt_out.code, port)
    assert np.array_equal(port["resize"](noise, 96, 96), prepare(Image.fromarray(noise), 96))


def test_the_resize_is_antialiased():
    stripes = np.zeros((900, 900, 3), np.uint8)
    stripes[:, ::2] = 255
    pixels = prepare(Image.fromarray(stripes), 224)
    assert (pixels.shape, pixels.dtype) == ((224, 224, 3), np.uint8)
    assert np.abs(pixels[:, 2:-2] - 127.5).max() < 3


@pytest.mark.parametrize("form", ["JPEG", "BMP"])
def test_a_large_photo_decoded_at_reduced_size_gives_nearly_the_same_pixels(form):
    data = encoded(picture(0, size=(4032, 3024)), form)
    reduced = decode_photo(data, at_least=512)
    assert reduced.size == (4032, 3024)
    assert 512 <= reduced.image.height < 1024
    assert difference(prepare(reduced.image, 224), prepare(load_photo(data), 224)) < 0.5


@pytest.mark.parametrize("form", ["JPEG", "BMP"])
@pytest.mark.parametrize("size", [(1025, 769), (2057, 1543)])
def test_reducing_a_photo_whose_sides_do_not_divide_shifts_nothing(form, size):
    pixels = np.full(size[::-1], 200, np.uint8)
    pixels[:, : size[0] * 9 // 10] = 40
    reduced = np.asarray(load_photo(encoded(Image.fromarray(pixels), form), at_least=128))
    edge = (200 - reduced.mean()) / 160 * reduced.shape[1]
    assert edge == pytest.approx(0.9 * reduced.shape[1], abs=0.2)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("form", "options"), [("JPEG", {}), ("TIFF", {"compression": "packbits"})])
def test_a_photo_of_two_hundred_megapixels_is_read(form, options):
    decoded = decode_photo(encoded(Image.new("L", (16320, 12240), 90), form, **options), at_least=512)
    assert decoded.size == (16320, 12240)
    assert decoded.image.getpixel((5, 5)) == (90, 90, 90)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "it is empty"),
        (b"%!PS-Adobe-3.0 EPSF-3.0", "not a JPEG"),
        (encoded(picture(0), "JPEG")[:900], "cut short"),
        (encoded(picture(0))[:500], "cut short"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "damaged"),
        (png_claiming(30_000, 30_000), "past the limit of 500,000,000 pixels"),
        (png_claiming(100_000_000, 1), "past the limit of 100,000 pixels a side"),
        (png_claiming(1, 2_000_000), "past the limit of 100,000 pixels a side"),
    ],
    ids=["empty", "postscript", "cut jpeg", "cut png", "cut heic", "huge", "wide", "tall"],
)
def test_an_unreadable_photo_is_named_with_the_reason(tmp_path, data, reason):
    for sound in (encoded(picture(0), "JPEG"), png_claiming(*picture(0).size)):
        (tmp_path / "bad.jpg").write_bytes(sound)
        load_photo(tmp_path / "bad.jpg")
    (tmp_path / "bad.jpg").write_bytes(data)
    with pytest.raises(FsmError, match=rf"bad\.jpg: .*{reason}"):
        load_photo(tmp_path / "bad.jpg")


JPEG_FORMS = {
    "baseline": {},
    "with restarts": {"restart_marker_rows": 1},
    "progressive": {"progressive": True},
}


@pytest.mark.parametrize("form", JPEG_FORMS)
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_jpeg_that_lacks_only_its_end_marker_is_read(form, mode):
    whole = turned(picture(0).convert(mode), 6, "JPEG", **JPEG_FORMS[form])
    assert load_photo(whole[:-2]).tobytes() == load_photo(whole).tobytes()


@pytest.mark.parametrize("form", JPEG_FORMS)
def test_a_jpeg_that_lacks_part_of_its_picture_is_refused_wherever_it_is_cut(form):
    whole = encoded(picture(0), "JPEG", **JPEG_FORMS[form])
    at_markers = [found.start() for found in re.finditer(rb"\xff[\xc4\xd0-\xd7\xda]", whole)]
    for length in (*at_markers, *range(10, len(whole) - 10, 23)):
        with pytest.raises(FsmError, match="cut short"):
            load_photo(whole[:length])


@pytest.mark.parametrize("add", ["add_text", "add_itxt"])
def test_a_png_with_megabytes_of_text_is_read_upright(add):
    text = PngImagePlugin.PngInfo()
    getattr(text, add)("history", "a" * (2 << 20), zip=True)
    data = turned(picture(0), 6, "PNG", pnginfo=text)
    assert load_photo(data).tobytes() == picture(0).tobytes()
    with pytest.raises(FsmError, match="cut short"):
        load_photo(data[:-200])


def test_a_big_tiff_is_read():
    assert load_photo(encoded(picture(0), "TIFF", big_tiff=True)).tobytes() == picture(0).tobytes()


@pytest.mark.parametrize(
    ("kind", "white"), [(np.float32, 1), (np.float32, 255), (np.float32, 65535), (np.int32, 255), (np.int32, 65535)]
)
def test_a_tiff_of_floats_or_long_integers_is_read_on_its_own_scale(kind, white):
    grey = np.asarray(picture(3).convert("L"))
    data = encoded(Image.fromarray((grey * (white / 255)).astype(kind)), "TIFF")
    assert np.array_equal(np.asarray(load_photo(data))[..., 0], grey)


def test_highlights_and_missing_values_do_not_change_the_scale_of_floats():
    levels = np.float32([[0.2, 2.5, np.nan, np.inf, -1]])
    assert np.asarray(load_photo(encoded(Image.fromarray(levels), "TIFF")))[0, :, 0].tolist() == [51, 255, 0, 255, 0]


def tiff_with(tags, size=(640, 512)):
    return encoded(Image.new("L", size), "TIFF", tiffinfo=tags)


def as_sensor_data(tiff):
    return tiff.replace(struct.pack("<HHIH", 262, 3, 1, 1), struct.pack("<HHIH", 262, 3, 1, 32803))


DNG_VERSION = {50706: b"\1\4\0\0"}
UNREAD = {
    "dng with a preview": (tiff_with({254: 1} | DNG_VERSION), "raw file, such as a DNG"),
    "dng without one": (as_sensor_data(tiff_with(DNG_VERSION)), "raw file, such as a DNG"),
    "nef": (tiff_with({254: 1, 330: 8}), "raw file"),
    "pef": (as_sensor_data(tiff_with({})), "raw file"),
    "cr2": (b"II*\0\x10\0\0\0CR\2\0", "raw file"),
    "cr3": (b"\0\0\0\x18ftypcrx \0\0\0\1crx isom", "raw file"),
    "raf": (b"FUJIFILMCCD-RAW 0201", "raw file"),
    "bare jpeg xl": (b"\xff\x0a\xfa\x7f", "JPEG XL"),
    "boxed jpeg xl": (b"\0\0\0\x0cJXL \r\n\x87\n", "JPEG XL"),
    "big-endian bigtiff": (b"MM\0+\0\x08\0\0" + bytes(8), "BigTIFF"),
}


@pytest.mark.parametrize("form", UNREAD)
def test_a_format_that_is_not_read_is_named_and_not_called_damaged(form):
    data, name = UNREAD[form]
    load_photo(tiff_with({}))
    with pytest.raises(FsmError, match=f"^cannot read the photo: it is a .*{name}"):
        load_photo(data)


def test_a_tiff_that_is_named_as_a_raw_file_is_one_and_a_jpeg_so_named_is_read(tmp_path):
    (tmp_path / "a.SRW").write_bytes(encoded(picture(0), "JPEG"))
    load_photo(tmp_path / "a.SRW")
    (tmp_path / "a.SRW").write_bytes(tiff_with({}))
    with pytest.raises(FsmError, match="raw file"):
        load_photo(tmp_path / "a.SRW")


def test_an_array_of_floats_is_refused():
    with pytest.raises(FsmError, match="uint8"):
        load_photo(np.zeros((8, 8, 3)))


@pytest.mark.parametrize(
    ("size", "stored", "form"),
    [
        ((4000, 3000), (683, 512), "JPEG"),
        ((300, 200), (300, 200), "JPEG"),
        ((128, 128), (128, 128), "PNG"),
        ((8192, 600), (2048, 150), "JPEG"),
        ((9000, 1), (2048, 1), "PNG"),
    ],
)
def test_a_copy_keeps_its_aspect_and_is_never_scaled_up(size, stored, form):
    copy = Image.open(io.BytesIO(copies.encode(copies.shrink(Image.new("RGB", size), size))))
    assert (copy.size, copy.format) == (stored, form)


def test_the_nine_real_rotations_show_one_picture(shared_set):
    pictures = [load_photo(path, 256) for path in sorted((shared_set("phone_files") / "exif_orientation").iterdir())]
    assert len(pictures) == 9
    assert all(difference(each, pictures[1]) < 3 for each in pictures)
