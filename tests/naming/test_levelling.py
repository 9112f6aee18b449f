import numpy as np
import pytest
from PIL import Image

from fewshot_mobile.runtime.photos import levelling
from fewshot_mobile.runtime.photos.levelling import DIM_BELOW, levelled, levelled_pixels

RAMP = np.linspace(0, 1, 400).reshape(20, 20, 1)


def lit(top, tint=(1, 1, 1)):
    return (RAMP * top * np.array(tint)).round().astype(np.uint8)


def test_a_bright_photo_is_given_back_as_it_is():
    image = Image.fromarray(lit(220, (1, 0.5, 0.2)))
    assert levelled(image) is image


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.8, 0.4), (0.1, 0.2, 1)])
def test_nothing_jumps_as_the_light_fades_past_the_threshold(tint):
    results = np.array([levelled_pixels(lit(top, tint)) for top in range(DIM_BELOW - 70, DIM_BELOW + 20)], int)
    assert np.abs(np.diff(results, axis=0)).max() <= 5
    assert (results[-1] == lit(DIM_BELOW + 19, tint)).all()
    assert results[0].max() >= DIM_BELOW


@pytest.mark.parametrize("shade", [0, 255])
@pytest.mark.parametrize("size", [(1, 1), (3000, 1), (40, 30)])
def test_black_and_white_frames_stay_so(shade, size):
    assert (np.asarray(levelled(Image.new("RGB", size, (shade,) * 3))) == shade).all()


def test_a_grey_photo_stays_grey_and_keeps_the_order_of_its_shades():
    result = levelled_pixels(lit(70)).reshape(-1, 3).astype(int)
    assert (result == result[:, :1]).all()
    assert (np.diff(result[:, 0]) >= 0).all()


def test_noise_in_the_dark_is_not_raised_past_the_most_gain():
    assert (levelled_pixels(lit(6)) == levelling.MOST_GAIN * lit(6)).all()


def test_a_lamps_tint_is_lessened_and_a_things_colour_is_kept():
    red, _, blue = levelled_pixels(lit(100, (1, 0.8, 0.6)))[10, 0]
    assert 0.8 < blue / red < 0.95
    red, _, blue = levelled_pixels(lit(100, (1, 0.1, 0.1)))[10, 0]
    assert blue / red < 0.2


def test_a_small_glint_does_not_stop_a_dim_photo_being_brightened():
    photo = lit(80)
    photo[0, :4] = 255
    assert levelled_pixels(photo).mean() > 2 * photo.mean()
