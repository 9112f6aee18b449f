import random

import numpy as np
import pytest

from fewshot_mobile.data.toys import ToyPhoto
from fewshot_mobile.evaluation import conditions


def test_each_condition_alters_a_photo_in_its_own_way():
    photo = ToyPhoto(0, 0).open().resize((120, 80))
    turned, far, shaken, dim = (
        np.float32(conditions.altered(photo, name, [ToyPhoto(1, 0)], random.Random(1)))
        for name in conditions.CONDITIONS
    )
    plain = np.float32(photo)
    assert any(np.array_equal(turned, np.rot90(plain, turn)) for turn in (1, 2, 3))
    assert far.shape == (160, 240, 3)
    assert shaken.mean() == pytest.approx(plain.mean(), abs=1.5)
    assert np.abs(np.diff(shaken)).mean() < np.abs(np.diff(plain)).mean()
    assert dim.mean((0, 1)) == pytest.approx(plain.mean((0, 1)) * conditions.LAMP, abs=1)
