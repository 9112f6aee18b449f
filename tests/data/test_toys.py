import hashlib

import numpy as np

from fewshot_mobile.data.toys import SIDE, clutter


def test_the_backdrops_are_those_that_the_shipped_golden_vectors_were_made_on():
    pixels = b"".join(clutter(np.random.default_rng(seed), SIDE).tobytes() for seed in range(5))
    assert hashlib.sha256(pixels).hexdigest()[:16] == "14e34494e4f98412"
