import io
import struct
from concurrent.futures import ThreadPoolExecutor

import PIL
import pytest
from packaging.version import Version
from PIL import Image

from fewshot_mobile import FsmError
from fewshot_mobile.runtime.photos import pixel_limit
from fewshot_mobile.runtime.photos.images import load_photo
from tests.runtime.pictures import encoded, picture, turned


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_pillows_own_limit_does_not_apply_to_a_tiff(monkeypatch, compression):
    data = turned(picture(0), 6, "TIFF", compression=compression)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert load_photo(data).tobytes() == picture(0).tobytes()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("limit", [100, 5000], ids=["it would refuse", "it would warn"])
@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "PPM", "TIFF"])
def test_pillows_own_limit_gives_way_to_ours(monkeypatch, form, limit):
    data = encoded(picture(0), form)
    expected = load_photo(data).tobytes()
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", limit)
    assert load_photo(data).tobytes() == expected


def test_pillows_own_limit_does_not_apply_to_a_jpeg_that_lacks_its_end_marker(monkeypatch):
    whole = encoded(picture(0), "JPEG")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert load_photo(whole[:-2]).tobytes() == load_photo(whole).tobytes()


@pytest.mark.skipif(Version(PIL.__version__) < Version("13.1"), reason="its AVIF decoder is given no limit")
def test_an_avif_that_pillows_own_limit_stops_is_not_called_damaged(monkeypatch):
    data = encoded(picture(0), "AVIF")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 5000)
    with pytest.raises(FsmError, match=r"AVIF of more than 2,500 pixels .* save it as a JPEG"):
        load_photo(data)


def test_our_limit_applies_in_its_place():
    sound = encoded(picture(0), "JPEG")
    width, height = picture(0).size
    huge = sound.replace(struct.pack(">BHH", 8, height, width), struct.pack(">BHH", 8, 30_000, 30_000))
    with pytest.raises(FsmError, match="30000 x 30000, past the limit of 500,000,000 pixels"):
        load_photo(huge)


def test_the_program_keeps_pillows_limit_in_other_threads_and_afterwards(monkeypatch):
    data = encoded(picture(0), "JPEG")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with ThreadPoolExecutor(1) as threads:
        threads.submit(int).result()  # A thread that starts later may inherit the context.
        with pixel_limit.in_place_of_pillows(), pytest.raises(Image.DecompressionBombError):
            threads.submit(Image.open, io.BytesIO(data)).result()
    with pytest.raises(FsmError, match="cut short"):
        load_photo(data[:900])
    with pytest.raises(Image.DecompressionBombError):
        Image.open(io.BytesIO(data))
